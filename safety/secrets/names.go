package secrets

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/ci"
)

// IsSecretName reports whether a variable or setting of this name holds a secret,
// in any letter case and with any word separators.
func IsSecretName(variable string) bool {
	words := splitWords(variable)
	return mentionsSecret(words) && !describesSecret(words)
}

// splitWords turns npm_config__authToken into NPM CONFIG AUTH TOKEN.
func splitWords(name string) []string {
	words := make([]string, 0, 6)
	for i := 0; i < len(name); {
		length := prefixLen(name[i:], isUpper)
		length += prefixLen(name[i+length:], isLower)
		if length > 0 {
			words = append(words, strings.ToUpper(name[i:i+length]))
		}
		i += max(length, 1)
	}
	return words
}

func mentionsSecret(words []string) bool {
	previous := ""
	for _, word := range words {
		if isSecretWord(previous, word) {
			return true
		}
		previous = word
	}
	return mentionsPassword(words) || previous == "SALT"
}

// isSecretWord reports whether a word of a name means a secret. For some words that depends on the one before.
func isSecretWord(previous, word string) bool {
	after := func(words ...string) bool { return slices.Contains(words, previous) }
	switch word {
	case "KEY", "KEYS":
		return !after("PUBLIC", "PUB", "PUBLISHABLE", "INTEGRITY", "CACHE", "RESTORE",
			"SORT", "PARTITION", "FOREIGN", "PROJECT", "ISSUE")
	case "TOKENS":
		return !after("MAX", "MIN", "NUM", "INPUT", "OUTPUT", "NEW")
	case "AUTH", "PASS":
		return !after("ALWAYS", "SKIP", "NO", "MUST")
	case "PWD":
		return previous != ""
	case "SESSION":
		return after("OP", "BW")
	case "SECRETS", "CREDENTIAL", "CREDENTIALS", "CREDS", "PAT", "PSW", "PW", "DSN", "JWT", "BEARER", "COOKIE",
		"SAS", "PSK", "TOTP", "WEBHOOK", "MNEMONIC", "AUTHORIZATION", "EXTRAHEADER", "SSHPASS", "KUBECONFIG":
		return true
	}
	return false
}

// secretCompounds mean a secret whether they are written as one word or as two.
var secretCompounds = []string{
	"STOREPASS", "KEYPASS", "DBPASS", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "ACCOUNTKEY", "AUTHKEY",
	"SSHKEY", "LICENSEKEY", "MASTERKEY", "CONNECTIONSTRING",
}

// mentionsPassword looks for the words that leave no doubt, also run together as in PGPASSWORD.
func mentionsPassword(words []string) bool {
	previous := ""
	for _, word := range words {
		if hasAnySuffix(word, "TOKEN", "SECRET", "PASSWORD", "PASSWORDS", "PASSWD", "PASSPHRASE") {
			return true
		}
		if hasAnySuffix(word, "KEY", "PASS", "STRING") && hasAnySuffix(previous+word, secretCompounds...) {
			return true
		}
		previous = word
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
		"SCOPE", "SCOPES", "ALIAS", "FORMAT", "CHECKING", "PROVIDERS", "PROCESS", "SOURCE", "COMMAND", "STRATEGY",
		"DRIVER", "SCHEME", "SAMESITE", "LIFETIME", "EXPIRES", "SECONDS", "MINUTES", "DAYS", "RATE", "THRESHOLD",
		"BUDGET", "PATHS":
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
	case "BASH_ENV", "SSH_AUTH_SOCK", "SSH_AGENT_PID", "GPG_AGENT_INFO", "SSH_ASKPASS",
		"GIT_ASKPASS", "SUDO_ASKPASS", "DBUS_SESSION_BUS_ADDRESS", "KRB5CCNAME", "IDENTITY_HEADER":
		return true
	}
	return ci.IsControlVariable(name) || hasAnyPrefix(name, "QCR_", "OPENAI_", "AWS_CONTAINER_", "VSCODE_GIT_")
}

// isFreeText reports whether the variable holds code, or text that any contributor can write.
// What that text calls a password must not become a secret, or it could blank out source code.
func isFreeText(variable string) bool {
	return hasAnySuffix(strings.ToUpper(variable), "_MESSAGE", "_DESCRIPTION", "_TITLE", "_BODY", "_AUTHOR", "_LABELS",
		"_BRANCH", "_BRANCH_NAME", "_REF", "_REF_NAME", "_SLUG", "_TAG", "_PROMPT") ||
		hasAnyPrefix(variable, "QCR_PRINT", "BASH_FUNC_")
}

// namesIdentifier reports whether the variable is expected to hold a random value that is public.
func namesIdentifier(variable string) bool {
	return slices.ContainsFunc(splitWords(variable), func(word string) bool {
		switch word {
		case "ID", "UID", "UUID", "SHA", "HASH", "CHECKSUM", "DIGEST", "INTEGRITY", "FINGERPRINT", "PUBLIC",
			"PUBLISHABLE", "NAME", "HOSTNAME", "VERSION", "CACHE", "CA":
			return true
		}
		return false
	})
}

// isKnownPublic recognises the variables of runners and official images that only seem secret.
func isKnownPublic(variable, value string) bool {
	isFingerprints := strings.Trim(value, "0123456789ABCDEF \t") == ""
	isPublicKey := strings.HasPrefix(variable, "GPG_KEY") && isFingerprints
	return isPublicKey || ci.IsPublicVariable(variable) || variable == "MEMORY_PRESSURE_WRITE"
}
