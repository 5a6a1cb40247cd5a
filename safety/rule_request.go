package safety

import (
	"net/url"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/proxy"
	"github.com/qcr-ci/qcr-ci/safety/shell"
)

const (
	// apiValuedOptions take a value in gh api, glab api and az rest.
	apiValuedOptions = "-X -f -F -H -q -t --method --field --raw-field --header --input --jq " +
		"--template --url --uri --body"
	// bodyOptions give a request a body, which makes it a POST.
	bodyOptions = "-d -F -T --data* --form* --json --upload-file --post-* --field --raw-field --input"
)

// request returns the method, in lower case, and the address of the command's HTTP request. The method is
// empty if the command is not an HTTP client. The address is empty if it is found to be on this machine.
func (op *operation) request() (method, address string) {
	var opts shell.Options
	switch {
	case op.Name == "curl":
		opts = shell.CurlOptions(op.Args)
	case op.Name == "wget":
		opts = op.Args.Parse("--method --header -O")
	case shell.In("http https xh", op.Name):
		operands := op.Args.Parse("-a").Operands
		return strings.ToLower(operands.At(0).Text), operands.At(1).Text
	case shell.In("gh:api glab:api az:rest", op.Name+":"+op.Args.At(0).Text):
		opts = op.Args[1:].Parse(apiValuedOptions)
	default:
		return "", ""
	}
	method = "get"
	sendsField := opts.Has("-f") && op.Name != "curl" // curl's -f is --fail
	if opts.Has(bodyOptions) || sendsField {
		method = "post"
	}
	if op.Name == "curl" && opts.Has("-G --get") {
		method = "get"
	}
	for _, named := range opts.Values("-X --request --method") {
		method = strings.ToLower(named.Text)
	}
	address = append(opts.Values("--url --uri"), opts.Operands...).At(0).Text
	parsed, err := url.Parse(address)
	isLocalURL := err == nil && proxy.IsLocalHost(parsed.Hostname())
	if isLocalURL || strings.HasPrefix(address, "localhost") {
		return method, ""
	}
	return method, address
}
