package safety

import (
	"net/url"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

// request returns the method, in lower case, and the address of an HTTP request to another machine.
func (s *step) request() (method, address string) {
	var o shell.Options
	switch {
	case s.Name == "curl":
		o = shell.CurlOptions(s.Args)
	case s.Name == "wget":
		o = s.Args.Parse("--method --header -O")
	case shell.In("http https xh", s.Name):
		operands := s.Args.Parse("-a").Operands
		return strings.ToLower(operands.At(0).Text), operands.At(1).Text
	case shell.In("gh:api glab:api az:rest", s.Name+":"+s.Args.At(0).Text):
		o = s.Args[1:].Parse("-X -f -F -H -q -t --method --field --raw-field --header --input --jq --template --url --uri --body")
	default:
		return "", ""
	}
	method = "get"
	if o.Has("-d -F -T --data* --form* --json --upload-file --post-* --field --raw-field --input") || o.Has("-f") && s.Name != "curl" {
		method = "post"
	}
	if s.Name == "curl" && o.Has("-G --get") {
		method = "get"
	}
	for _, named := range o.Values("-X --request --method") {
		method = strings.ToLower(named.Text)
	}
	address = append(o.Values("--url --uri"), o.Operands...).At(0).Text
	if parsed, err := url.Parse(address); err == nil && proxy.IsThisMachine(parsed.Hostname()) || strings.HasPrefix(address, "localhost") {
		return method, ""
	}
	return method, address
}
