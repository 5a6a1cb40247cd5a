package host

import (
	"errors"
	"os"
	"syscall"
	"testing"
)

func TestReadRegularReadsOnlySmallRegularFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	err := errors.Join(os.WriteFile("file", []byte("text"), 0o600), os.Symlink("file", "link"),
		syscall.Mkfifo("pipe", 0o600), os.Mkdir("folder", 0o700))
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		path  string
		links LinkMode
		limit int64
		want  string
	}{
		{"file", NoFollow, 4, "text"},
		{"file", Follow, 3, ""},
		{"link", Follow, 4, "text"},
		{"link", NoFollow, 4, ""},
		{"pipe", Follow, 4, ""},
		{"folder", Follow, 1 << 20, ""},
		{"missing", Follow, 4, ""},
	} {
		data, err := ReadRegular(c.path, c.links, c.limit)
		if string(data) != c.want || (err == nil) != (c.want != "") {
			t.Errorf("%+v: got %q, %v", c, data, err)
		}
	}
}
