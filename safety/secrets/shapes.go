package secrets

import (
	"slices"
	"strings"
)

// shape is a kind of secret that can be recognised by its format.
type shape struct {
	name string
	// prefixes are separated by spaces; each has at least three bytes.
	prefixes string
	// After its prefix, a token has at least minLength bytes that body accepts.
	body     func(byte) bool
	shortest int
	// special, if set, is used instead of body. See match for its contract.
	special func(text string, i int) (start, end int)
}

// pemKey is the one shape that has several parts; see keyLinesAfter.
var pemKey = shape{name: "private-key", prefixes: "PRIVATE"}

var shapes = [...]shape{
	{name: "github-token", prefixes: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", body: isToken, shortest: 30},
	{
		name: "gitlab-token", prefixes: "glpat- glcbt- gldt- glrt- glptt- gloas- glft- glagent-",
		body: isDotted, shortest: 20,
	},
	{name: "aws-key", prefixes: "AKIA ASIA", special: matchAWSKey},
	{name: "api-key", prefixes: "sk-", body: isToken, shortest: 32},
	{
		name: "api-key", prefixes: "gsk_ xai- pplx- r8_ hf_ npm_ shpat_ dop_v1_ rubygems_ sntrys_ lin_api_",
		body: isAlnum, shortest: 30,
	},
	{name: "api-key", prefixes: "pypi-AgE dckr_pat_ hvs. hvb. glsa_ AGE-SECRET-KEY-1", body: isToken, shortest: 24},
	{name: "sendgrid-key", prefixes: "SG.", body: isDotted, shortest: 60},
	{name: "stripe-key", prefixes: "sk_live_ rk_live_ sk_test_ whsec_", body: isAlnum, shortest: 20},
	{name: "slack-token", prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", body: isToken, shortest: 20},
	{name: "slack-webhook", prefixes: "hooks.slack.com/services/", body: isBase64, shortest: 40},
	{name: "google-key", prefixes: "AIza GOCSPX- ya29.", body: isToken, shortest: 28},
	{name: "jwt", prefixes: "eyJ", special: matchJWT},
	pemKey,
	{name: "password", prefixes: "://", special: matchURLPassword},
	{name: "secret", prefixes: "KEN= RET= ORD= KEY=", special: matchAssignment},
}

// match returns the extent of the token at text[i]. If there is none, start and end are
// both the position up to which it looked.
func (s *shape) match(text string, i int) (start, end int) {
	if s.special != nil {
		return s.special(text, i)
	}
	for prefix := range strings.SplitSeq(s.prefixes, " ") {
		rest, ok := strings.CutPrefix(text[i:], prefix)
		if !ok || !startsWord(text, i) {
			continue
		}
		body := strings.TrimRight(rest[:span(rest, s.body)], ".")
		end = i + len(prefix) + len(body)
		if len(body) >= s.shortest && isTokenBody(prefix, body) {
			return i, end
		}
		return end, end
	}
	return i, i
}

// isTokenBody is stricter after a short prefix, which also starts ordinary names.
func isTokenBody(prefix, body string) bool {
	if hasRandomPart(body) {
		return true
	}
	if len(prefix) <= 3 {
		return false
	}
	return isVaried(body) || isOpaque(body)
}

func hasRandomPart(body string) bool {
	return slices.ContainsFunc(splitAtAny(body, "-_."), looksRandom)
}

// isVaried tells a made-up but unbroken token from snake_case and from xxxx.
func isVaried(body string) bool {
	return consistsOf(body, isAlnum) && strings.Trim(body, body[:1]) != "" && strings.ContainsAny(body, "0123456789")
}

// startsWord is also true after escapes such as \n and %3D, although they end in a letter or digit.
func startsWord(text string, i int) bool {
	afterBackslash := i >= 2 && text[i-2] == '\\'
	afterPercent := i >= 3 && text[i-3] == '%'
	return i == 0 || !isAlnum(text[i-1]) || afterBackslash || afterPercent
}

func matchAWSKey(text string, i int) (start, end int) {
	const length = 20
	key := text[i:min(i+length+1, len(text))]
	key = key[:span(key, isAlnum)]
	isUpperOrDigit := func(c byte) bool { return isUpper(c) || isDigit(c) }
	wellFormed := len(key) == length && consistsOf(key, isUpperOrDigit)
	if !wellFormed || !startsWord(text, i) || strings.HasSuffix(key, "EXAMPLE") {
		return i, i
	}
	return i, i + length
}

func matchJWT(text string, i int) (start, end int) {
	if !startsWord(text, i) {
		return i, i
	}
	token := strings.TrimRight(text[i:i+span(text[i:], isDotted)], ".")
	_, claims, _ := strings.Cut(token, ".")
	_, signature, _ := strings.Cut(claims, ".")
	end = i + len(token)
	if !strings.HasPrefix(claims, "eyJ") || len(signature) < shortestToken {
		return end, end
	}
	return i, end
}

// matchURLPassword skips the user:pass@ of examples, and anything that a shell could run as a command.
func matchURLPassword(text string, i int) (start, end int) {
	found, ok := loginAt(text, i+len("://"))
	if !ok || !looksRandom(found.password) || strings.ContainsAny(found.password, "{}[]()$'`;|&<>\" \t") {
		return i, i
	}
	return found.end - len("@") - len(found.password), found.end - len("@")
}

// matchAssignment finds a generated value in a line such as DB_PASSWORD=x. That covers the
// dotenv files that lie too deep in the workspace for Collect, or that a command writes later.
func matchAssignment(text string, i int) (start, end int) {
	const longestName = 64
	first := i
	isUpperOrUnderscore := func(c byte) bool { return isUpper(c) || c == '_' }
	for first > max(0, i-longestName) && isUpperOrUnderscore(text[first-1]) {
		first--
	}
	name := text[first : i+len("KEY")]
	if !hasAnyPrefix(text[i:], "KEN=", "RET=", "ORD=", "KEY=") || !mentionsPassword(splitWords(name)) {
		return i, i
	}
	start = i + len("KEY=")
	if hasAnyPrefix(text[start:], `"`, `'`) {
		start++
	}
	end = start + span(text[start:], func(c byte) bool { return isKey(c) && c != '=' })
	value := text[start:end]
	isGenerated := hasRandomPart(value) || isOpaque(value)
	if !isGenerated || isPath(value) || strings.Contains(value, "EXAMPLE") || hasAnyPrefix(text[end:], "(", ".") {
		return i, i
	}
	return start, end
}

// keyLinesAfter returns the base64 lines after a PEM header, also where each is quoted,
// numbered or ended by \n. A header without such lines is source code that handles keys.
// The text between the lines stays visible, as it could be a command.
func keyLinesAfter(text string, i int) (lines []Span) {
	const (
		shortestLine = 40
		firstGap     = 160 // room for the headers of an encrypted key
		laterGap     = 80
	)
	endsHeader := hasAnyPrefix(text[i:], "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")
	if !endsHeader || !strings.Contains(text[max(0, i-20):i], "BEGIN ") {
		return nil
	}
	for at, limit := i+len("PRIVATE KEY-----"), i+firstGap; at < min(limit, len(text)); {
		length := span(text[at:], isBase64)
		run := text[at : at+length]
		isFullLine := length >= shortestLine && looksRandom(run)
		isLastLine := !isFullLine && lines != nil && isOpaque(run)
		switch {
		case hasAnyPrefix(text[at:], "-----END", "-----BEGIN"):
			return lines
		case text[at] == '\\':
			length = len(`\n`)
		case isFullLine || isLastLine:
			lines = append(lines, Span{at, at + length, placeholder(pemKey.name)})
			limit = at + length + laterGap
		}
		at += max(length, 1)
	}
	return lines
}
