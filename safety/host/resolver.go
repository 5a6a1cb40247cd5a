package host

import "net/netip"

// DNSPort is where resolvers listen.
const DNSPort = 53

// IsResolver matches DNS servers, which forward queries to other hosts even if they listen on loopback.
// Docker's, at 127.0.0.11, listens on other ports too.
func IsResolver(ip netip.Addr, port int) bool {
	return port == DNSPort || ip == netip.AddrFrom4([4]byte{127, 0, 0, 11})
}
