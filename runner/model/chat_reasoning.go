package model

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// reasoning gathers a chat reply's thinking. Servers refuse or degrade a later turn
// unless it comes back, and each wants it under the name that it used itself.
type reasoning struct {
	// textField is reasoning_content or reasoning.
	textField string
	text      strings.Builder
	// blockField is reasoning_details or thinking_blocks.
	blockField string
	blocks     []*block
}

// block is a signed or encrypted piece of thinking, whose text may arrive in fragments.
type block struct {
	first     gjson.Result
	text      strings.Builder
	signature string
}

// add takes one member of a delta and returns how much thinking it held.
func (r *reasoning) add(field string, value gjson.Result) (size int) {
	switch field {
	case "reasoning_content", "reasoning":
		// A server that sends both names sends the same text twice.
		isDuplicate := r.text.Len() > 0 && r.textField != field
		if value.Type == gjson.String && !isDuplicate {
			r.textField = field
			r.text.WriteString(value.Str)
			return len(value.Str)
		}
	case "reasoning_details", "thinking_blocks":
		for _, fragment := range value.Array() {
			if fragment.IsObject() {
				r.blockField = field
				r.addFragment(fragment)
				size++
			}
		}
	}
	return size
}

func (r *reasoning) addFragment(fragment gjson.Result) {
	if len(r.blocks) == 0 || !r.blocks[len(r.blocks)-1].continuedBy(fragment) {
		r.blocks = append(r.blocks, &block{first: fragment})
	}
	last := r.blocks[len(r.blocks)-1]
	last.text.WriteString(fragment.Get(textMember(fragment)).Str)
	last.signature = fragment.Get("signature").Str
}

// continuedBy reports whether a fragment belongs to the block. None does after
// the signature, since that covers the block's whole text.
func (b *block) continuedBy(fragment gjson.Result) bool {
	if b.signature != "" || textMember(fragment) == "" {
		return false
	}
	same := func(member string) bool { return b.first.Get(member).Raw == fragment.Get(member).Raw }
	sameID := same("id") || !fragment.Get("id").Exists()
	return same("type") && same("index") && sameID
}

// textMember names where a block keeps its text; it is empty for opaque blocks.
func textMember(block gjson.Result) string {
	switch block.Get("type").Str {
	case "reasoning.text":
		return "text"
	case "reasoning.summary":
		return "summary"
	case "thinking":
		return "thinking"
	}
	return ""
}

// members returns what the message must hold when it is sent back.
func (r *reasoning) members(evenIfEmpty bool) (members []member) {
	switch {
	case evenIfEmpty:
		members = append(members, member{"reasoning_content", r.text.String()})
	case r.textField != "" && r.blockField != "reasoning_details":
		members = append(members, member{r.textField, r.text.String()})
	}
	if r.blockField == "" {
		return members
	}
	var blocks []patchedObject
	for _, block := range r.blocks {
		blocks = append(blocks, block.assembled())
	}
	return append(members, member{r.blockField, blocks})
}

// assembled returns the block's first fragment, with the whole text and the signature.
func (b *block) assembled() patchedObject {
	whole := patchedObject{object: json.RawMessage(b.first.Raw)}
	name := textMember(b.first)
	if name == "" {
		return whole
	}
	whole.members = []member{{name, b.text.String()}}
	if b.signature != "" {
		whole.members = append(whole.members, member{"signature", b.signature})
	}
	return whole
}
