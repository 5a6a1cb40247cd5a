package repo

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

// What we read without an error, git must read alike or refuse: else a harmful key could pass as harmless.
func FuzzConfigAgreesWithGit(f *testing.F) {
	for _, text := range []string{
		"[core]\n\tbare = false\n[Remote \"Or\\\"igin\"]\nURL=a b ; note\n",
		"\ufeff[a]\r\nb = \"x # y\" \\\r\n z\r\nflag\r\n",
		"[a.B] c = 1\n[user] name = x\\\n[core] pager = y",
		"[user]\nname = \"a\\n[core]\" # \\\nhookspath = x\n",
		"[user]\rname=x\r[core]\rpager=y",
		"[a \"b\x00\"]\nc=d",
	} {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		entries, err := parseConfig(data)
		if err != nil {
			return
		}
		path := filepath.Join(t.TempDir(), "config")
		equal(t, "write", os.WriteFile(path, data, 0o600), nil)
		out, err := exec.Command("git", "config", "--no-includes", "-z", "--list", "--file", path).Output()
		if err != nil {
			return
		}
		records := splitRecords(out)
		if len(records) != len(entries) {
			t.Fatalf("git reads %q, we read %+v", records, entries)
		}
		for i, record := range records {
			key, value, hasValue := strings.Cut(record, "\n")
			equal(t, "key", strings.TrimPrefix(entries[i].Key, "."), strings.TrimPrefix(key, "."))
			if hasValue { // git before 2.45 makes a space of each blank inside a value
				blanks := strings.NewReplacer("\t", " ", "\r", " ")
				equal(t, "value", blanks.Replace(entries[i].Value), blanks.Replace(value))
			}
		}
	})
}

func TestConfigLayers(t *testing.T) {
	t.Parallel()
	f := newFixture(t, committed+`git config --global a.global 1; git config --global a.local 0; git config a.local 2
		git config include.path ../more; git config -f more a.included 3; git config -f more include.path more`)
	c := f.open("GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=A.Env", "GIT_CONFIG_VALUE_0=4").config
	equal(t, "values", c.get("a.global")+c.get("a.local")+c.get("a.included")+c.get("a.env"), "1234")
}
