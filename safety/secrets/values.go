package secrets

import (
	"os"
	"strings"
)

const (
	// Hiding anything shorter than shortestSecret would blank out ordinary text.
	minSecretLength = 6
	// minTokenLength is the length from which a random-looking string counts as a token.
	minTokenLength = 16

	vowels = "aeiouy"
)

// worthHiding tells a secret from a value that also turns up in ordinary text.
func worthHiding(value string) bool {
	isFiller := strings.Trim(value, "xX*-") == ""
	return len(value) >= minSecretLength && !isFiller && !isNumber(value) && !isWord(value) &&
		!isPath(value) && !isBareURL(value) && !isReference(value)
}

// isNumber covers counts, dates, versions and addresses, but not a long run of random digits.
func isNumber(value string) bool {
	const maxCount, maxVersion, counting = 9, 15, "01234567890"
	if consistsOf(value, isDigit) {
		return len(value) <= maxCount || strings.Contains(counting, value)
	}
	return len(value) <= maxVersion && strings.Trim(value, "v0123456789.-") == ""
}

// isWord reports whether value could be in a dictionary: short, in one case or capitalised, and pronounceable.
func isWord(value string) bool {
	const maxWord, maxWithSuffix, maxConsonants = 12, 16, 4
	if len(value) > maxWithSuffix {
		return false
	}
	lower := strings.ToLower(value)
	if !consistsOf(lower, isLower) {
		return false
	}
	if value[1:] != lower[1:] && value != strings.ToUpper(value) {
		return false
	}
	for _, consonants := range splitAtAny(lower, vowels) {
		if len(consonants) > maxConsonants {
			return false
		}
	}
	if len(value) > maxWord {
		return hasAnySuffix(lower, "tion", "tor", "ment", "ness", "ity", "ing", "ure", "al", "search")
	}
	return !strings.HasSuffix(lower[1:], "secret")
}

// isPath reports whether value is a file path. A key or password may start with a slash too, so a
// value that looks like one counts as a path only if it exists.
func isPath(value string) bool {
	if !hasAnyPrefix(value, "/", "./", "../", "~/") {
		return false
	}
	if !looksLikeKey(value) && !strings.ContainsAny(value, "!#%&*<>?^|\"\n") {
		return true
	}
	_, err := os.Lstat(value)
	return err == nil
}

// isBareURL reports whether value is a URL that names a host and nothing more.
func isBareURL(value string) bool {
	_, host, found := strings.Cut(value, "://")
	host, port, _ := strings.Cut(strings.TrimSuffix(host, "/"), ":")
	return found && consistsOf(host, isNameByte) && consistsOf(port, isDigit) && !looksRandom(upTo(host, "."))
}

// isReference reports whether value only says where a tool will find the secret.
func isReference(value string) bool {
	if name, ok := strings.CutPrefix(value, "$"); ok && strings.Trim(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_") == "" {
		return true
	}
	return isEnclosed(value, "${", "}") || isEnclosed(value, "{{", "}") || isEnclosed(value, "$(", ")")
}

// isTrivial reports whether value is empty or only turns something on or off. It also covers the
// fixed password of Java's trust store, which holds only public certificates.
func isTrivial(value string) bool {
	if len(value) > len("changeit") {
		return false
	}
	switch strings.ToLower(value) {
	case "", "0", "1", "true", "false", "yes", "no", "on", "off", "none", "null", "changeit":
		return true
	}
	return false
}

// looksRandom tells a generated token from an identifier or from xxxx in an example:
// it has many different characters, and often switches between lower case, upper case and digits.
func looksRandom(s string) bool {
	var seen [256]bool
	distinct, switches := 0, 0
	for i := range len(s) {
		if !seen[s[i]] {
			seen[s[i]] = true
			distinct++
		}
		if i == 0 || !isAlnum(s[i]) || !isAlnum(s[i-1]) {
			continue
		}
		lowerToUpper := isLower(s[i-1]) && isUpper(s[i])
		if lowerToUpper || isDigit(s[i]) != isDigit(s[i-1]) {
			switches++
		}
	}
	return len(s) >= minTokenLength && distinct >= 8 && switches >= 3
}

// looksLikeKey is stricter than looksRandom, for a value that nothing else marks as a secret. It wants
// both letter cases, which rules out hashes and UUIDs, and few syllables, which rules out names.
func looksLikeKey(s string) bool {
	const minLength = 20
	if len(s) < minLength || !consistsOf(s, isKeyByte) || !looksRandom(s) {
		return false
	}
	var upper, lower, marks, pronounceable int
	for i := 0; i < len(s); {
		run := prefixLen(s[i:], isLower)
		switch {
		case run >= 3 && strings.ContainsAny(s[i:i+run], vowels):
			pronounceable += run
		case isUpper(s[i]):
			upper++
		case !isAlnum(s[i]):
			marks++
		}
		lower += run
		i += max(run, 1)
	}
	return min(upper, lower)*7 >= len(s) && marks*6 <= len(s) && pronounceable*5 < len(s)*2
}
