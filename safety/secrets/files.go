package secrets

import (
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/qcr-ci/qcr-ci/safety/host"
)

// readSmall returns a regular file's text, or "".
func readSmall(path string) string {
	const maxFileSize = 1 << 20
	data, err := host.ReadRegular(path, host.Follow, maxFileSize)
	if err != nil {
		return ""
	}
	data, _, _ = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), data)
	return string(data)
}

func (s *Set) learnStores(env environment) {
	named := env.secretFiles()
	for _, path := range slices.Concat(env.valueFiles(), named) {
		text, label := strings.TrimSpace(readSmall(path)), filepath.Base(path)
		isTokenFile := slices.Contains(named, path) || strings.HasSuffix(label, "token")
		switch {
		case text == "":
		case strings.Contains(label, "pgpass") || path == env["PGPASSFILE"]:
			s.learnPgpass(text)
		case isTokenFile && !strings.Contains(text, "\n"):
			s.learn(label, text)
		default:
			s.learn(label, fileSecrets(text)...)
		}
	}
}

func (s *Set) learnPgpass(text string) {
	unescape := strings.NewReplacer(`\:`, ":", `\\`, `\`)
	for line := range strings.Lines(text) {
		if fields := strings.SplitN(line, ":", 5); len(fields) == 5 && line[0] != '#' {
			s.learn(".pgpass", fields[4], unescape.Replace(fields[4]))
		}
	}
}

// fileSecrets returns the secrets in a credential or configuration file of any common format.
func fileSecrets(text string) []string {
	secrets := append(findTokens(text), loginSecrets(text)...)
	for _, found := range findCredentials(text) {
		secrets = append(secrets, found.value)
	}
	return secrets
}
