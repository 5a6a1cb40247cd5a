package secrets

import (
	"slices"
	"strings"
)

// IsSecretName reports whether a variable or setting of this name holds a secret,
// in any letter case and with any word separators.
func IsSecretName(variable string) bool {
	words := splitWords(variable)
	return mentionsSecret(words) && !describesSecret(words)
}

// splitWords turns npm_config__authToken into NPM CONFIG AUTH TOKEN.
func splitWords(name string) []string {
	spaced := make([]byte, 0, len(name)+4)
	for i := range len(name) {
		c := name[i]
		if isUpper(c) && i > 0 && isLower(name[i-1]) {
			spaced = append(spaced, ' ')
		}
		if !isUpper(c) && !isLower(c) {
			c = ' '
		}
		spaced = append(spaced, c)
	}
	return strings.Fields(strings.ToUpper(string(spaced)))
}

func mentionsSecret(words []string) bool {
	if mentionsPassword(words) {
		return true
	}
	previous := ""
	for _, word := range words {
		switch word {
		case "KEY", "KEYS", "TOKENS", "PASS", "AUTH":
			if !makesHarmless(previous) {
				return true
			}
		case "PWD":
			if len(words) > 1 {
				return true
			}
		case "SECRETS", "CREDENTIAL", "CREDENTIALS", "CREDS", "PAT", "PSW", "PW", "DSN", "JWT", "BEARER", "COOKIE",
			"SAS", "PSK", "TOTP", "WEBHOOK", "MNEMONIC", "AUTHORIZATION", "EXTRAHEADER", "SSHPASS", "KUBECONFIG":
			return true
		}
		previous = word
	}
	return slices.Contains(words, "CONNECTION") && slices.Contains(words, "STRING") ||
		previous == "SALT" || len(words) > 1 && words[0] == "OP" && words[1] == "SESSION"
}

// mentionsPassword looks for the words that leave no doubt, also run together as in PGPASSWORD.
func mentionsPassword(words []string) bool {
	endings := [...]string{"TOKEN", "SECRET", "PASSWORD", "PASSWORDS", "PASSWD", "PASSPHRASE", "STOREPASS", "KEYPASS",
		"DBPASS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "ACCOUNTKEY", "AUTHKEY", "SSHKEY", "CONNECTIONSTRING"}
	joined := strings.Join(words, "")
	for _, ending := range endings {
		hasEnding := func(word string) bool { return strings.HasSuffix(word, ending) }
		if hasEnding(joined) || slices.ContainsFunc(words, hasEnding) {
			return true
		}
	}
	return false
}

// makesHarmless lists the words after which KEY and its like mean something else.
func makesHarmless(word string) bool {
	switch word {
	case "PUBLIC", "PUB", "PUBLISHABLE", "CACHE", "SORT", "PARTITION", "FOREIGN", "PROJECT", "ISSUE",
		"MAX", "NUM", "INPUT", "OUTPUT", "NEW", "CONFIG", "ALWAYS", "SKIP", "NO", "MUST":
		return true
	}
	return false
}

// describesSecret reports whether the name is about a secret, as TOKEN_URL and AUTH_METHOD are.
func describesSecret(words []string) bool {
	switch words[len(words)-1] {
	case "URL", "URI", "ENDPOINT":
		return !slices.Contains(words, "WEBHOOK") && !slices.Contains(words, "SAS")
	case "FILE", "PATH", "DIR", "HOST", "PORT", "DOMAIN", "NAME", "USER", "USERNAME", "EMAIL", "TYPE", "METHOD", "MODE",
		"PROVIDER", "BACKEND", "HELPER", "STORE", "ALGORITHM", "ENABLED", "DISABLED", "REQUIRED", "TTL", "TIMEOUT",
		"EXPIRY", "EXPIRATION", "LENGTH", "SIZE", "LIMIT", "COUNT", "PREFIX", "REGION", "VERSION", "ISSUER", "AUDIENCE",
		"SCOPE", "ALIAS", "ENV", "FORMAT", "CHECKING":
		return true
	}
	return false
}

// namesSecretFile reports whether the variable's value, if it is a path, leads to a secret.
func namesSecretFile(variable string) bool {
	words := splitWords(variable)
	if !mentionsSecret(words) {
		return false
	}
	last := words[len(words)-1]
	return last == "FILE" || last == "PATH" || !describesSecret(words)
}

// isControl reports whether a variable steers qcr-ci or later CI steps, or leads to an agent
// that signs in for its caller. Such a value is withheld but is no secret itself.
func isControl(variable string) bool {
	name := strings.ToUpper(variable)
	switch name {
	case "GITHUB_ENV", "GITHUB_PATH", "GITHUB_OUTPUT", "GITHUB_STATE", "GITHUB_STEP_SUMMARY", "GITLAB_ENV",
		"CI_REPOSITORY_URL", "BASH_ENV", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "SSH_ASKPASS",
		"GIT_ASKPASS", "SUDO_ASKPASS", "DBUS_SESSION_BUS_ADDRESS", "KRB5CCNAME", "IDENTITY_HEADER":
		return true
	}
	return hasAnyPrefix(name, "QCR_", "OPENAI_", "ACTIONS_", "INPUT_", "AWS_CONTAINER_", "VSCODE_GIT_")
}

// isProse reports whether CI fills the variable with text that any contributor can write.
// What that text calls a password must not become a secret, or it could blank out source code.
func isProse(variable string) bool {
	return hasAnySuffix(strings.ToUpper(variable), "_MESSAGE", "_DESCRIPTION", "_TITLE", "_BODY") ||
		variable == "QCR_PRINT" || variable == "INPUT_PROMPT"
}

func hasAnyPrefix(s string, prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
}

func hasAnySuffix(s string, suffixes ...string) bool {
	return slices.ContainsFunc(suffixes, func(suffix string) bool { return strings.HasSuffix(s, suffix) })
}
