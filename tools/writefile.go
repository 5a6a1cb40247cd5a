package tools

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"strings"
	"unicode/utf8"

	"github.com/qcr-ci/qcr-ci/safety/call"
)

func writeFileTool() *Tool {
	return &Tool{
		Name:        call.WriteFile,
		Description: "Create or replace a file, making its folders.",
		params:      []param{requiredPath, {name: "content", kind: kindString, mayBeEmpty: true}},
		check:       checkWrite,
		run:         runWriteFile,
	}
}

func checkWrite(in input) error {
	switch content := in.text("content"); {
	case len(content) > maxFileBytes:
		return errFileTooLarge
	case strings.HasSuffix(in.text("path"), "/"):
		return errors.New("the path ends in a slash; name the file, and its folders are made")
	default:
		return checkNoPlaceholder(content)
	}
}

func runWriteFile(_ context.Context, c Call) (Output, error) {
	content := c.args.text("content")
	if _, wasRead := c.set.version(c.path); wasRead {
		old, err := c.load()
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return Output{}, err
		}
		if !utf8.Valid(old) && strings.Contains(content, "\ufffd") {
			return Output{}, errors.New("the file is not UTF-8, and \ufffd would replace the bytes " +
				"that it stands for; EditFile keeps them")
		}
		content = restoreBOMAndCRLF(old, content)
	}
	if err := c.store(content); err != nil {
		return Output{}, err
	}
	return textOutput("Wrote %s to %s.", plural(len(content), "byte"), c.set.relative(c.path))
}

// restoreBOMAndCRLF gives content the byte order mark and CRLF endings that ReadFile did not show in old.
func restoreBOMAndCRLF(old []byte, content string) string {
	const mark = "\ufeff"
	crlf := bytes.Count(old, []byte("\r\n"))
	if 2*crlf > bytes.Count(old, []byte("\n")) && !strings.Contains(content, "\r") {
		content = strings.ReplaceAll(content, "\n", "\r\n")
	}
	if bytes.HasPrefix(old, []byte(mark)) && content != "" && !strings.HasPrefix(content, mark) {
		content = mark + content
	}
	return content
}
