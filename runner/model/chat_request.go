package model

import (
	"encoding/json"
	"errors"
	"maps"
	"strings"

	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/packages/param"
)

// chatWire is the Chat Completions API.
type chatWire struct{ bearerAuth }

func (chatWire) path() string { return "chat/completions" }

func (chatWire) cure(failed *failure) string {
	if errors.Is(failed, ErrPermanent) && containsAny(failed.body, "/v1/responses", `"reasoning_effort"`) {
		return "use --api responses"
	}
	return ""
}

// chatEcho is what a Chat Completions server wants back with its own message.
type chatEcho struct {
	reasoning []member
	// signatures holds each call's extra_content, by position.
	signatures []string
}

func (e chatEcho) redacted(func(string) string) echo { return e }

func (chatWire) envelopeParams(e *envelope) (json.Marshaler, string) {
	params := openai.ChatCompletionNewParams{Model: e.model, Messages: []openai.ChatCompletionMessageParamUnion{}}
	extraFields := fields{"stream": true}
	maps.Copy(extraFields, useThinkingSwitch(e, e.profile.thinkingSwitches))
	params.SetExtraFields(extraFields)
	if e.useZeroTemperature() {
		params.Temperature = param.NewOpt(0.0)
	}
	if e.use(extraStreamUsage) {
		params.StreamOptions.IncludeUsage = param.NewOpt(true)
	}
	// Several servers silently ignore the newer name for the cap, and OpenAI refuses the older.
	switch {
	case !e.useTokenCap():
	case !e.profile.openAI && e.use(extraMaxTokens):
		params.MaxTokens = param.NewOpt(e.tokenCap)
	default:
		params.MaxCompletionTokens = param.NewOpt(e.tokenCap)
	}

	// A cache may end after the system prompt. Claude caches only on request, so it
	// also needs a breakpoint after the latest message of a conversation.
	system := openai.SystemMessage(e.system)
	relaysToClaude := e.profile.relaysCacheControl && strings.Contains(strings.ToLower(e.model), "claude")
	switch {
	case e.profile.openAI && e.use(extraCaching):
		params.PromptCacheKey = param.NewOpt(e.promptCacheKey())
		if !e.isConversation() {
			system = openai.SystemMessage([]chatText{withOpenAIBreakpoint(e.system)})
		}
	case relaysToClaude && e.use(extraCaching):
		system = openai.SystemMessage([]chatText{withClaudeBreakpoint(e.system)})
		e.breakpointAfterLast = e.isConversation()
	}
	if e.system != "" {
		params.Messages = append(params.Messages, system)
	}

	for _, tool := range e.tools {
		function := openai.FunctionDefinitionParam{Name: tool.Name, Description: param.NewOpt(tool.Description)}
		// The SDK's own field is a map, which would sort the schema's members.
		function = withMembers(function, member{"parameters", tool.parameters()})
		params.Tools = append(params.Tools, openai.ChatCompletionFunctionTool(function))
	}
	return params, "messages"
}

type chatText = openai.ChatCompletionContentPartTextParam

func withOpenAIBreakpoint(text string) chatText {
	part := chatText{Text: text}
	part.PromptCacheBreakpoint = openai.NewChatCompletionContentPartTextPromptCacheBreakpointParam()
	return part
}

func withClaudeBreakpoint(text string) chatText {
	part := chatText{Text: text}
	part.SetExtraFields(fields{"cache_control": fields{"type": "ephemeral"}})
	return part
}

func (chatWire) messageParams(message *Message, breakpoint bool) []json.Marshaler {
	var params openai.ChatCompletionMessageParamUnion
	switch text := message.content(); {
	case message.Role == Assistant:
		params = chatAssistantMessage(message)
	case message.Role == Tool && breakpoint:
		params = openai.ToolMessage([]chatText{withClaudeBreakpoint(text)}, message.CallID)
	case message.Role == Tool:
		params = openai.ToolMessage(text, message.CallID)
	case breakpoint:
		part := withClaudeBreakpoint(text)
		params = openai.UserMessage([]openai.ChatCompletionContentPartUnionParam{{OfText: &part}})
	default:
		params = openai.UserMessage(text)
	}
	return []json.Marshaler{params}
}

func chatAssistantMessage(message *Message) openai.ChatCompletionMessageParamUnion {
	var params openai.ChatCompletionAssistantMessageParam
	params.Content.OfString = param.Null[string]()
	if text := message.content(); strings.TrimSpace(text) != "" {
		params.Content.OfString = param.NewOpt(text)
	}
	echo, _ := message.echo.(chatEcho)
	for i, call := range message.Calls {
		call = call.repaired()
		toolCall := openai.ChatCompletionMessageFunctionToolCallParam{ID: call.ID}
		toolCall.Function.Name, toolCall.Function.Arguments = call.Name, call.Arguments
		if i < len(echo.signatures) && echo.signatures[i] != "" {
			toolCall = withMembers(toolCall, member{"extra_content", json.RawMessage(echo.signatures[i])})
		}
		params.ToolCalls = append(params.ToolCalls,
			openai.ChatCompletionMessageToolCallUnionParam{OfFunction: &toolCall})
	}
	return withMembers(openai.ChatCompletionMessageParamUnion{OfAssistant: &params}, echo.reasoning...)
}
