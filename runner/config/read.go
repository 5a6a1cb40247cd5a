package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// MaxInputBytes is the limit for a task, a --context file, AGENTS.md and a file of eval cases.
	MaxInputBytes = 8 << 20

	maxJSONBytes = 1 << 20
	// maxJSONBrackets bounds nesting, on which the parser would overflow its stack.
	maxJSONBrackets = 20_000
)

// ReadText reads a text file, or stdin for "-", and refuses one of more than limit bytes.
func ReadText(path string, limit int64) (string, error) {
	file, name := os.Stdin, "stdin"
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer opened.Close()
		file, name = opened, path
	}
	text, err := DecodeText(file, limit)
	if err != nil {
		return "", fmt.Errorf("%s: %w", name, err)
	}
	return text, nil
}

// DecodeText reads UTF-8, or UTF-16 with a byte order mark, up to limit bytes.
func DecodeText(r io.Reader, limit int64) (string, error) {
	decoded := transform.NewReader(r, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	data, err := io.ReadAll(io.LimitReader(decoded, limit+1))
	switch {
	case err != nil:
		return "", err
	case int64(len(data)) > limit:
		return "", fmt.Errorf("larger than the limit of %d MiB; give only the part that matters", limit>>20)
	case bytes.IndexByte(data, 0) >= 0:
		return "", errors.New("not text (it holds NUL bytes); save it as UTF-8")
	}
	return string(data), nil
}

// ReadJSON reads a JSON file that may have comments and trailing commas, and returns
// standard JSON. A file with no value in it gives an empty object.
func ReadJSON(path string) ([]byte, error) {
	text, err := ReadText(path, maxJSONBytes)
	if err != nil {
		return nil, err
	}
	if strings.Count(text, "{")+strings.Count(text, "[") > maxJSONBrackets {
		return nil, fmt.Errorf("%s: more than %d nested or listed objects; make it smaller", path, maxJSONBrackets)
	}
	// The parser wants a newline after a last-line comment.
	data, err := hujson.Standardize([]byte(text + "\n"))
	if err == nil {
		return data, nil
	}
	if blank, err := hujson.Standardize([]byte(text + "\n{}")); err == nil && string(bytes.TrimSpace(blank)) == "{}" {
		return blank, nil
	}
	return nil, fmt.Errorf("%s: %s; it must be JSON (// comments and trailing commas are fine)",
		path, strings.TrimPrefix(err.Error(), "hujson: "))
}
