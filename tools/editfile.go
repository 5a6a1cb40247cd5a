package tools

import (
	"context"

	"github.com/qcr-ci/qcr-ci/safety/call"
	"github.com/qcr-ci/qcr-ci/tools/edit"
)

func editFileTool() *Tool {
	return &Tool{
		Name:        call.EditFile,
		Description: "Replace old_string in a file. It must occur once, unless replace_all is set.",
		params: []param{
			requiredPath,
			{name: "old_string", kind: kindString},
			{name: "new_string", kind: kindString, mayBeEmpty: true},
			{name: "replace_all", kind: kindBoolean, optional: true},
		},
		check: func(in input) error {
			if max(len(in.text("old_string")), len(in.text("new_string"))) > maxFileBytes {
				return errFileTooLarge
			}
			return nil
		},
		run: runEditFile,
	}
}

func runEditFile(_ context.Context, c Call) (Output, error) {
	data, err := c.load()
	if err == nil {
		err = checkText(data)
	}
	if err != nil {
		return Output{}, err
	}
	raw := string(data)
	result, err := edit.Apply(raw, c.set.env.Secrets.Spans(raw),
		edit.Request{Old: c.args.text("old_string"), New: c.args.text("new_string"), All: c.args.flag("replace_all")})
	if err == nil {
		err = c.store(result.Text)
	}
	switch name := c.set.relative(c.path); {
	case err != nil:
		return Output{}, err
	case result.Loose:
		return textOutput("Edited %s at line %d. The match was loose: old_string differed in indentation, "+
			"trailing blanks or quotation marks, and new_string was indented to fit. Check the result.",
			name, result.Line)
	case result.Count > 1:
		return textOutput("Edited %s in %d places, from line %d.", name, result.Count, result.Line)
	default:
		return textOutput("Edited %s at line %d.", name, result.Line)
	}
}
