// Package model is the one client for OpenAI-compatible servers. It speaks streaming
// Chat Completions and Responses, and hides how the servers differ.
package model

import (
	"encoding/json"
	"errors"
	"sync/atomic"
)

// Errors from Complete that call for more than a report; test for them with errors.Is.
var (
	// ErrPermanent means that no request will succeed until the operator changes
	// something: the key, the model's name, the endpoint or the account's quota.
	ErrPermanent = errors.New("the model server refuses this configuration")
	// ErrOverflow means that the request is too long for the model's context window.
	ErrOverflow = errors.New("the request exceeds the context window")
)

// Role says who wrote a message.
type Role string

// The roles of a conversation. The system prompt is Request.System.
const (
	User      Role = "user"
	Assistant Role = "assistant"
	Tool      Role = "tool"
)

// Message is one entry of a conversation. It must not change once sent or received,
// since its encoding is cached.
type Message struct {
	Role Role
	Text string
	// Calls are an Assistant message's tool calls.
	Calls []ToolCall
	// CallID names the call that a Tool message answers.
	CallID string

	// echo is nil unless the message came from a server.
	echo    echo
	encoded atomic.Pointer[encodedMessage]
}

// ToolCall is a call as the model wrote it. ID is never empty; Arguments may be invalid JSON.
type ToolCall struct {
	ID, Name, Arguments string
}

// ToolSpec offers a tool to the model. The bytes of Schema must not change once sent.
type ToolSpec struct {
	Name, Description string
	Schema            json.RawMessage
}

// Request is one question to the model.
type Request struct {
	// Purpose is one of a few fixed words, and is sent in the X-Qcr-Purpose header.
	Purpose  string
	System   string
	Messages []*Message
	Tools    []ToolSpec
	// Redacted says that the caller redacted the text and then quoted it, so Config.Redact is not applied.
	// In quoted text a token's shape can run on over an escaped line break, and hide what follows.
	Redacted bool
	// MaxTokens caps the reply; zero leaves that to the server.
	MaxTokens int
	// Quick asks for as little thinking and randomness as the model allows. A model that
	// thinks anyway gets room for it on top of MaxTokens.
	Quick bool
	// Enough, if set, ends the reply as soon as it holds for the text so far.
	Enough func(text string) bool
}

// Reply is the model's answer.
type Reply struct {
	// Message goes into the history as it is.
	Message *Message
	// CutOff marks a reply that reached the token cap. Its calls are already dropped.
	CutOff bool
	Usage  Usage
}

// Usage counts one request's tokens, estimated if the server sent none.
// Input includes Cached and CacheWrite.
type Usage struct {
	Input, Cached, CacheWrite, Output int64
}
