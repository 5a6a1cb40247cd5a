package proxy

import (
	"net/netip"
	"slices"
)

// The one list of the places where clouds hand out the machine's credentials. The gate gives a call to one
// of them the deep check, and the gateway asks the gate again if an allowed name resolves to one.
var (
	metadataNames    = []string{"metadata", "metadata.google.internal", "instance-data"}
	metadataNetworks = []netip.Prefix{
		netip.MustParsePrefix("169.254.0.0/16"),     // link-local, which most clouds use
		netip.MustParsePrefix("fe80::/10"),          // link-local
		netip.MustParsePrefix("fd00:ec2::/32"),      // AWS
		netip.MustParsePrefix("fd20:ce::254/128"),   // Google
		netip.MustParsePrefix("100.100.100.200/32"), // Alibaba
		netip.MustParsePrefix("168.63.129.16/32"),   // Azure
	}
)

// IsMetadataHost reports whether a name in lower case, or an address, is link-local or a metadata service.
func IsMetadataHost(host string) bool {
	ip, err := netip.ParseAddr(host)
	if err != nil {
		return slices.Contains(metadataNames, host)
	}
	ip = ip.Unmap().WithZone("")
	return slices.ContainsFunc(metadataNetworks, func(network netip.Prefix) bool { return network.Contains(ip) })
}

// IsLocalHost reports whether a connection to the host stays on this machine, going by its spelling alone.
func IsLocalHost(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "localhost" || ip.IsLoopback() || ip.IsUnspecified()
}
