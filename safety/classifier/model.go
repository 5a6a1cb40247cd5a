package classifier

import (
	"context"
	"errors"
)

// Model is the gate's one way to a language model.
type Model interface {
	// Ask returns the reply's text. An error that no retry can fix wraps ErrUnavailable.
	// A reply cut off by the token cap comes back with an error that wraps ErrCutOff.
	// A question that does not fit the model's context window wraps ErrTooLong.
	Ask(ctx context.Context, q Question) (string, error)
}

// Errors that a Model wraps.
var (
	ErrUnavailable = errors.New("auto mode unavailable")
	ErrCutOff      = errors.New("the reply reached its token cap")
	ErrTooLong     = errors.New("the question does not fit the classifier model's context window")
)

// Question is one request to the classifier model. Its text is redacted already, and must be sent as it is.
type Question struct {
	// Purpose is task, fast, deep, probe or review.
	Purpose string
	// Policy is the fixed, cacheable prefix; Text is what varies.
	Policy, Text string
	MaxTokens    int
	// Quick asks the model to think as little as it can.
	Quick bool
	// Enough, if set, ends the reply as soon as it holds for the text so far.
	Enough func(text string) bool
}
