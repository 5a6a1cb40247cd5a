package safety

import "github.com/qcr-ci/qcr-ci/safety/injection"

// ScanInjection looks, without a model, for instructions planted in untrusted text.
// The reason never quotes the text, so it is safe to show to the classifier.
func ScanInjection(text string) (reason string, hit bool) {
	reason = injection.Scan(text)
	return reason, reason != ""
}
