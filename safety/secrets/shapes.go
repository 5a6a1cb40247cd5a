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
	body      func(byte) bool
	minLength int
	// customMatch, if set, is used instead of body. See match for its contract.
	customMatch func(text string, i int) (start, end int)
}

// pemKey is the one shape that has several parts; see keyLinesAfter.
var pemKey = shape{name: "private-key", prefixes: "PRIVATE"}

var shapes = [...]shape{
	{name: "github-token", prefixes: "ghp_ gho_ ghu_ ghs_ ghr_ github_pat_", body: isTokenByte, minLength: 30},
	{
		name: "gitlab-token", prefixes: "glpat- glcbt- gldt- glrt- glptt- gloas- glft- glagent-",
		body: isNameByte, minLength: 20,
	},
	{name: "aws-key", prefixes: "AKIA ASIA", customMatch: matchAWSKey},
	{name: "api-key", prefixes: "sk-", body: isTokenByte, minLength: 32},
	{
		name: "api-key", prefixes: "gsk_ xai- pplx- r8_ hf_ npm_ shpat_ dop_v1_ rubygems_ sntrys_ lin_api_",
		body: isAlnum, minLength: 30,
	},
	{
		name: "api-key", prefixes: "pypi-AgE dckr_pat_ hvs. hvb. glsa_ AGE-SECRET-KEY-1",
		body: isTokenByte, minLength: 24,
	},
	{name: "sendgrid-key", prefixes: "SG.", body: isNameByte, minLength: 60},
	{name: "stripe-key", prefixes: "sk_live_ rk_live_ sk_test_ whsec_", body: isAlnum, minLength: 20},
	{name: "slack-token", prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xapp-", body: isTokenByte, minLength: 20},
	{name: "slack-webhook", prefixes: "hooks.slack.com/services/", body: isBase64Byte, minLength: 40},
	{name: "google-key", prefixes: "AIza GOCSPX- ya29.", body: isTokenByte, minLength: 28},
	{name: "jwt", prefixes: "eyJ", customMatch: matchJWT},
	pemKey,
	{name: "password", prefixes: "://", customMatch: matchURLPassword},
	{name: "secret", prefixes: "KEN= RET= ORD= KEY=", customMatch: matchAssignment},
}

// match returns the extent of the token at text[i]. If there is none, start and end are
// both the position up to which it looked.
func (s *shape) match(text string, i int) (start, end int) {
	if s.customMatch != nil {
		return s.customMatch(text, i)
	}
	for prefix := range strings.SplitSeq(s.prefixes, " ") {
		rest, ok := strings.CutPrefix(text[i:], prefix)
		if !ok || !startsWord(text, i) {
			continue
		}
		body := strings.TrimRight(rest[:prefixLen(rest, s.body)], ".")
		end = i + len(prefix) + len(body)
		if len(body) >= s.minLength && isTokenBody(prefix, body) {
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
	return isVaried(body) || looksLikeKey(body)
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
	key = key[:prefixLen(key, isAlnum)]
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
	token := strings.TrimRight(text[i:i+prefixLen(text[i:], isNameByte)], ".")
	_, claims, _ := strings.Cut(token, ".")
	_, signature, _ := strings.Cut(claims, ".")
	end = i + len(token)
	if !strings.HasPrefix(claims, "eyJ") || len(signature) < minTokenLength {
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
	const maxName = 64
	first := i
	isUpperOrUnderscore := func(c byte) bool { return isUpper(c) || c == '_' }
	for first > max(0, i-maxName) && isUpperOrUnderscore(text[first-1]) {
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
	end = start + prefixLen(text[start:], func(c byte) bool { return isKeyByte(c) && c != '=' })
	value := text[start:end]
	isGenerated := hasRandomPart(value) || looksLikeKey(value)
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
		minLineLength = 40
		firstGap      = 160 // room for the headers of an encrypted key
		laterGap      = 80
	)
	endsHeader := hasAnyPrefix(text[i:], "PRIVATE KEY-----", "PRIVATE KEY BLOCK-----")
	if !endsHeader || !strings.Contains(text[max(0, i-20):i], "BEGIN ") {
		return nil
	}
	for at, limit := i+len("PRIVATE KEY-----"), i+firstGap; at < min(limit, len(text)); {
		length := prefixLen(text[at:], isBase64Byte)
		run := text[at : at+length]
		isFullLine := length >= minLineLength && looksRandom(run)
		isLaterLine := !isFullLine && lines != nil && looksLikeKey(run)
		switch {
		case hasAnyPrefix(text[at:], "-----END", "-----BEGIN"):
			return lines
		case text[at] == '\\':
			length = len(`\n`)
		case isFullLine || isLaterLine:
			lines = append(lines, Span{at, at + length, placeholder(pemKey.name)})
			limit = at + length + laterGap
		}
		at += max(length, 1)
	}
	return lines
}
