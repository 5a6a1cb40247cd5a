package repo

import (
	"bytes"
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// queryTimeout bounds a git command whose caller has no context.
const queryTimeout = 20 * time.Second

// findGit runs once, before any command could put another git on the PATH.
func findGit() (string, error) {
	path, err := exec.LookPath("git")
	if err != nil {
		return "", errors.New("git is not on the PATH; install it, since the snapshot and changes.patch need it")
	}
	return path, nil
}

// git runs git on one git directory, with none of the job's environment and no global config.
// Naming the directory also passes git's check of who owns it.
type git struct {
	repo      *Repo
	dir, work string
}

// liveGit returns git on the user's own git directory, whose config a command may have written. Use it
// only for plumbing that reads refs, commits and the index: those run no filter or driver, and
// what they could run (fsmonitor, a lazy fetch) is turned off.
func (r *Repo) liveGit() git { return git{r, r.GitDirs[0], r.Root} }

// withWorkTree returns the same git with another work tree.
func (g git) withWorkTree(work string) git { return git{g.repo, g.dir, work} }

func (g git) run(ctx context.Context, input string, args ...string) ([]byte, error) {
	program, err := g.repo.gitProgram()
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, program, append([]string{"-c", "core.fsmonitor=", "-c", "core.hooksPath=/dev/null",
		"-c", "core.excludesFile=" + g.repo.globalRules("core.excludesfile", "ignore")}, args...)...)
	cmd.Dir = g.work
	cmd.Env = []string{
		"GIT_DIR=" + g.dir, "GIT_WORK_TREE=" + g.work, "PATH=/usr/bin:/bin:" + filepath.Dir(program),
		"HOME=/nonexistent", "LC_ALL=C", "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_ALLOW_PROTOCOL=none",
		"GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_OPTIONAL_LOCKS=0", "GIT_FLUSH=0",
		"GIT_GRAFT_FILE=/nonexistent/grafts", "GIT_LITERAL_PATHSPECS=1",
	}
	// In its own group, git outlives the Ctrl-C after which the patch is still to be written.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if input != "" {
		cmd.Stdin = strings.NewReader(input)
	}
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("git %s: %w: %s", args[0], errors.Join(ctx.Err(), err), bytes.TrimSpace(stderr.Bytes()))
	}
	return out, nil
}

// words runs git and splits its output at white space.
func (g git) words(ctx context.Context, input string, args ...string) ([]string, error) {
	out, err := g.run(ctx, input, args...)
	return strings.Fields(string(out)), err
}

// records runs git and splits its output at NULs.
func (g git) records(ctx context.Context, args ...string) ([]string, error) {
	out, err := g.run(ctx, "", args...)
	return splitRecords(out), err
}

func splitRecords(out []byte) []string {
	if len(out) == 0 {
		return nil
	}
	return strings.Split(strings.TrimSuffix(string(out), "\x00"), "\x00")
}

// updateIndex feeds git the records, if there are any.
func (g git) updateIndex(ctx context.Context, records []string, flags ...string) error {
	if len(records) == 0 {
		return nil
	}
	args := append([]string{"update-index", "-z"}, flags...)
	_, err := g.run(ctx, strings.Join(records, "\x00")+"\x00", args...)
	return err
}

// blobID returns the ID that git gives data. It uses SHA-1 or SHA-256, whichever sampleID does.
func blobID(data []byte, sampleID string) string {
	hash := sha1.New()
	if len(sampleID) == 2*sha256.Size {
		hash = sha256.New()
	}
	fmt.Fprintf(hash, "blob %d\x00", len(data))
	hash.Write(data)
	return hex.EncodeToString(hash.Sum(nil))
}

// blobs reads objects by ID. One that is missing is left out.
func (g git) blobs(ctx context.Context, ids []string) (map[string][]byte, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	out, err := g.run(ctx, strings.Join(ids, "\n")+"\n", "cat-file", "--batch", "--buffer")
	found := map[string][]byte{}
	for len(out) > 0 {
		var header []byte
		header, out, _ = bytes.Cut(out, []byte("\n"))
		if fields := strings.Fields(string(header)); len(fields) == 3 {
			size, _ := strconv.Atoi(fields[2])
			if size >= len(out) {
				break
			}
			found[fields[0]], out = out[:size], out[size+1:]
		}
	}
	return found, err
}

// shellQuote writes text as one word of a command for the user to paste.
func shellQuote(text string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:="
	if text != "" && strings.Trim(text, plain) == "" {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
