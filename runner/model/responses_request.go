package model

import (
	"encoding/json"
	"slices"

	"github.com/openai/openai-go/v3/packages/param"
	"github.com/openai/openai-go/v3/responses"
	"github.com/openai/openai-go/v3/shared"
	"github.com/tidwall/gjson"
)

// responsesWire is the Responses API, used statelessly: the server stores nothing, and gets every item back.
type responsesWire struct{ bearerAuth }

func (responsesWire) path() string { return "responses" }

func (responsesWire) cure(*failure) string { return "" }

// responsesEcho is a reply's items, in order.
type responsesEcho []outputItem

type outputItem struct {
	received gjson.Result
	// redactedText is set for a message item whose text holds a secret.
	redactedText param.Opt[string]
}

func (e responsesEcho) redacted(redact func(string) string) echo {
	items := slices.Clone(e)
	for i, item := range items {
		if item.received.Get("type").Str != "message" {
			continue
		}
		text := joinContent(item.received, "text")
		if clean := redact(text); clean != text {
			items[i].redactedText = param.NewOpt(clean)
		}
	}
	return items
}

// responsesEfforts turn thinking down on any server that has this API, best first.
var responsesEfforts = []shared.ReasoningEffort{shared.ReasoningEffortNone, shared.ReasoningEffortLow}

func (responsesWire) envelopeParams(e *envelope) (json.Marshaler, string) {
	params := responses.ResponseNewParams{Model: e.model, Store: param.NewOpt(false)}
	params.SetExtraFields(fields{"stream": true})
	params.Reasoning.Effort = useThinkingSwitch(e, responsesEfforts)
	if e.useZeroTemperature() {
		params.Temperature = param.NewOpt(0.0)
	}
	if e.isConversation() && e.use(extraEncryptedReasoning) {
		params.Include = []responses.ResponseIncludable{responses.ResponseIncludableReasoningEncryptedContent}
	}
	if e.useTokenCap() {
		params.MaxOutputTokens = param.NewOpt(e.tokenCap)
	}

	caching := e.profile.openAI && e.use(extraCaching)
	if caching {
		params.PromptCacheKey = param.NewOpt(e.promptCacheKey())
	}
	params.Input.OfInputItemList = responses.ResponseInputParam{}
	switch {
	case e.system == "":
	case caching && !e.isConversation():
		// The implicit breakpoint is the latest message, which the next question will not repeat.
		params.Input.OfInputItemList = responses.ResponseInputParam{developerMessageWithBreakpoint(e.system)}
	default:
		params.Instructions = param.NewOpt(e.system)
	}

	for _, tool := range e.tools {
		// Strict mode, the default here, would make every optional argument required.
		function := responses.FunctionToolParam{
			Name: tool.Name, Description: param.NewOpt(tool.Description), Strict: param.NewOpt(false),
		}
		// The SDK's own field is a map, which would sort the schema's members.
		function = withMembers(function, member{"parameters", tool.parameters()})
		params.Tools = append(params.Tools, responses.ToolUnionParam{OfFunction: &function})
	}
	return params, "input"
}

type inputItem = responses.ResponseInputItemUnionParam

func developerMessageWithBreakpoint(text string) inputItem {
	content := responses.ResponseInputMessageContentListParam{{OfInputText: &responses.ResponseInputTextParam{
		Text: text, PromptCacheBreakpoint: responses.NewResponseInputTextPromptCacheBreakpointParam(),
	}}}
	return responses.ResponseInputItemParamOfMessage(content, responses.EasyInputMessageRoleDeveloper)
}

func (responsesWire) messageParams(message *Message, _ bool) (items []json.Marshaler) {
	if echo, _ := message.echo.(responsesEcho); len(echo) > 0 {
		return echo.inputItems(message.Calls)
	}
	switch text := message.content(); {
	case message.Role == Tool:
		item := responses.ResponseInputItemParamOfFunctionCallOutput(text)
		item.OfFunctionCallOutput.CallID = param.NewOpt(message.CallID)
		items = append(items, item)
	case text != "":
		item := responses.ResponseInputItemParamOfMessage(text, responses.EasyInputMessageRole(message.Role))
		item.OfMessage.Type = responses.EasyInputMessageTypeMessage
		items = append(items, item)
	}
	for _, call := range message.Calls {
		items = append(items, functionCallItem(call.repaired(), ""))
	}
	return items
}

// inputItems returns the items as they came, except for text and calls that were redacted or repaired.
// Calls holds one for each function_call item.
func (e responsesEcho) inputItems(calls []ToolCall) (items []json.Marshaler) {
	for _, item := range e {
		params := param.Override[inputItem](json.RawMessage(item.received.Raw))
		switch {
		case item.redactedText.Valid():
			params = withMembers(params, member{"content", []responses.ResponseOutputTextParam{{
				Text: item.redactedText.Value, Annotations: []responses.ResponseOutputTextAnnotationUnionParam{},
			}}})
		case item.received.Get("type").Str == "function_call":
			if call := calls[0].repaired(); call != callIn(item.received) {
				params = functionCallItem(call, item.received.Get("id").Str)
			}
			calls = calls[1:]
		}
		items = append(items, params)
	}
	return items
}

// functionCallItem keeps the item's own ID, if it has one, since that ties the call to the reasoning before it.
func functionCallItem(call ToolCall, itemID string) inputItem {
	item := responses.ResponseInputItemParamOfFunctionCall(call.Arguments, call.ID, call.Name)
	if itemID != "" {
		item.OfFunctionCall.ID = param.NewOpt(itemID)
	}
	return item
}
