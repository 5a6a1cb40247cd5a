package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// setText stores a value given as text, as a variable gives it. A list gains an item a line.
func (k key) setText(text string) (err error) {
	word := strings.ToLower(strings.TrimSpace(text))
	switch target := k.target.(type) {
	case *string:
		*target = text
		if len(k.choices) > 0 {
			*target = word
		}
	case *[]string:
		*target = append(*target, strings.FieldsFunc(text, func(r rune) bool { return r == '\r' || r == '\n' })...)
	case *bool:
		*target, err = strconv.ParseBool(word)
	case *int:
		*target, err = strconv.Atoi(word)
	case *float64:
		*target, err = strconv.ParseFloat(word, 64)
	case *time.Duration:
		*target, err = time.ParseDuration(word)
	default:
		err = errors.ErrUnsupported
	}
	if err != nil || !k.valid() {
		return fmt.Errorf("%q is not valid; use %s", text, k.expectedFormat())
	}
	return nil
}

// setJSON stores a value from a settings file. Null leaves the weaker layers' value.
func (k key) setJSON(raw json.RawMessage) error {
	if string(raw) == "null" {
		return nil
	}
	text := string(raw)
	isText := json.Unmarshal(raw, &text) == nil
	switch target := k.target.(type) {
	case *map[string]Price:
		return addPrices(*target, raw)
	case *[]string:
		items := []string{text}
		if isText || json.Unmarshal(raw, &items) == nil {
			*target = append(*target, items...)
			return nil
		}
	case *string:
		if isText {
			return k.setText(text)
		}
	default:
		return k.setText(text)
	}
	return fmt.Errorf("%s is not valid; use %s", raw, k.expectedFormat())
}

func (k key) valid() bool {
	switch target := k.target.(type) {
	case *string:
		return len(k.choices) == 0 || slices.Contains(k.choices, *target)
	case *int, *float64, *time.Duration:
		return k.number() >= 0 && !math.IsInf(k.number(), 0)
	}
	return true
}

// number is a numeric setting's value.
func (k key) number() float64 {
	switch target := k.target.(type) {
	case *int:
		return float64(*target)
	case *float64:
		return *target
	case *time.Duration:
		return float64(*target)
	}
	return 0
}

func (k key) expectedFormat() string {
	switch k.target.(type) {
	case *[]string:
		return `a list of strings, such as ["a", "b"]`
	case *bool:
		return "true or false"
	case *int:
		return "a whole number, 0 or more"
	case *float64:
		return "a number such as 2.50, 0 or more"
	case *time.Duration:
		return "a duration with its unit, such as 90s or 45m"
	case *map[string]Price:
		return pricesFormat
	}
	if len(k.choices) > 0 {
		return "one of " + strings.Join(k.choices, ", ")
	}
	return "a string"
}

const pricesFormat = `{"MODEL": {"input": 2, "output": 10}} in dollars per million tokens, ` +
	"with cached_input and cache_write if they differ"

func addPrices(prices map[string]Price, raw json.RawMessage) error {
	var given map[string]struct {
		Input       *float64 `json:"input"`
		Output      *float64 `json:"output"`
		CachedInput *float64 `json:"cached_input"`
		CacheWrite  *float64 `json:"cache_write"`
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&given); err != nil {
		return fmt.Errorf("%w; use %s", err, pricesFormat)
	}
	for model, p := range given {
		if p.Input == nil || p.Output == nil {
			return fmt.Errorf("%q lacks a price; use %s", model, pricesFormat)
		}
		price := Price{Input: *p.Input, Output: *p.Output, CachedInput: *p.Input, CacheWrite: *p.Input}
		if p.CachedInput != nil {
			price.CachedInput = *p.CachedInput
		}
		if p.CacheWrite != nil {
			price.CacheWrite = *p.CacheWrite
		}
		if min(price.Input, price.Output, price.CachedInput, price.CacheWrite) < 0 {
			return fmt.Errorf("%q has a negative price; use %s", model, pricesFormat)
		}
		prices[model] = price
	}
	return nil
}
