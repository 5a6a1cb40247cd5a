package diff

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// lookAlikes are lines of a file that could be taken for a patch's own.
var lookAlikes = []string{
	"text", "", "-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "GIT binary patch",
	`\ No newline`, "new file mode",
}

func randomLines(random *rand.Rand, most int) (lines []string) {
	for range 1 + random.IntN(most) {
		lines = append(lines, lookAlikes[random.IntN(len(lookAlikes))])
	}
	return lines
}

func TestParseAgreesWithGit(t *testing.T) {
	dir, random := t.TempDir(), rand.New(rand.NewPCG(7, 8))
	git := func(args ...string) []byte {
		command := exec.Command("git", args...)
		command.Dir, command.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_NOSYSTEM=1"}
		out, err := command.Output()
		if err != nil {
			t.Fatal(args, err)
		}
		return out
	}
	write := func(name string, lines []string) {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	git("init", "-q")
	before, after := map[string][]string{}, map[string][]string{}
	for i := range 100 {
		name := fmt.Sprint([]string{"a", "a b", "é", `q"`, "x b"}[i%5], i)
		before[name] = randomLines(random, 40)
		at := random.IntN(len(before[name]))
		after[name] = slices.Concat(randomLines(random, 2), before[name][:at], []string{"new"}, before[name][at+1:])
		write(name, before[name])
	}
	git("add", ".")
	for name, lines := range after {
		write(name, lines)
	}
	for _, context := range []string{"-U0", "-U3"} {
		patch := git("diff", context)
		files := Parse(patch)
		if len(files) != len(before) || !bytes.Equal(bytes.Join(Split(patch), nil), patch) {
			t.Fatalf("%d files of %d", len(files), len(before))
		}
		for _, file := range files {
			if err := checkReverse(file, after[file.NewPath], before[file.OldPath]); err != nil {
				t.Errorf("%s, %s: %v: %+v", context, file.Path(), err, file)
			}
		}
	}
}

// checkReverse checks that the hunks lead from after back to before.
func checkReverse(file File, after, before []string) error {
	lines := slices.Clone(after)
	for _, hunk := range slices.Backward(file.Hunks) {
		end := hunk.LinesAbove + len(hunk.After)
		if end > len(lines) || !slices.Equal(lines[hunk.LinesAbove:end], hunk.After) {
			return errors.New("a hunk is not where it says")
		}
		lines = slices.Replace(lines, hunk.LinesAbove, end, hunk.Before...)
	}
	if !slices.Equal(lines, before) {
		return errors.New("the hunks do not give the old text")
	}
	return nil
}

func FuzzLinesLoseNothing(f *testing.F) {
	f.Add([]byte("diff --git a/x b/x\nGIT binary patch\nliteral 1\n\ndiff --git \n@@ \n\n+\n-"))
	f.Add([]byte("@@ -1 +1 @@\n+a\ndiff --git a/x b/x\n+b\n"))
	f.Fuzz(func(t *testing.T, patch []byte) {
		var joined []byte
		starts := 0
		for kind, line := range Lines(patch) {
			if joined = append(joined, line...); kind == FileStart {
				starts++
			}
		}
		if !bytes.Equal(joined, patch) || len(Parse(patch)) != starts {
			t.Errorf("%q gives %q and %d files", patch, joined, starts)
		}
	})
}
