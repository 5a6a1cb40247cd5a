package doctor

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/qcr-ci/qcr-ci/safety/sandbox"
)

const (
	commandTimeout = 10 * time.Second
	exitNotFound   = 127
)

// runCommand runs a line the way the agent's commands run. A failure to start it is exit code -1.
func (c *checker) runCommand(ctx context.Context, line string) (output string, code int) {
	ctx, cancel := context.WithTimeout(ctx, commandTimeout)
	defer cancel()
	var written strings.Builder
	exit, err := c.Sandbox.Run(ctx, sandbox.Command{Line: line, Dir: c.Repo.Root, Output: &written})
	switch {
	case err != nil:
		return err.Error(), -1
	case exit.Stopped:
		return fmt.Sprintf("no answer within %s", commandTimeout), -1
	}
	return strings.TrimSpace(written.String()), exit.Code
}

func (c *checker) checkShell(ctx context.Context) finding {
	version, code := c.runCommand(ctx, `echo "$BASH_VERSION"`)
	c.shellWorks = code == 0
	switch {
	case !c.shellWorks:
		return fail("a command does not run: "+version,
			"put bash on the PATH; if it is there, --sandbox off shows whether the sandbox is the cause")
	case version == "":
		return warn("commands run in sh, but models write bash", "install bash")
	}
	return pass("bash %s", version)
}

func (c *checker) checkGit(ctx context.Context) finding {
	if !c.shellWorks {
		return skip("needs the shell")
	}
	version, code := c.runCommand(ctx, "git --version")
	switch {
	case code == exitNotFound:
		return fail("git is not on the PATH", "install git; the snapshot and changes.patch need it")
	case code != 0:
		return fail("git does not run: "+version, "repair git or its configuration, until git --version works")
	case len(c.Repo.GitDirs) == 0:
		return warn(c.Repo.Root+" is not in a git repository", "run in a checkout, or name one with --cwd")
	}
	output, code := c.runCommand(ctx, "git rev-parse --git-dir")
	switch {
	case code == 0:
		return pass("%s, checkout %s", version, c.Repo.Root)
	case strings.Contains(output, "safe.directory"):
		return fail("git refuses the checkout, which belongs to another user",
			"run as its owner, or add it to git's safe.directory")
	}
	return fail("git cannot read the checkout: "+output, "repair the checkout, or clone it again")
}

func (c *checker) checkSandbox(context.Context) finding {
	if !c.shellWorks {
		return skip("needs the shell")
	}
	enforced := c.Sandbox.Status()
	state := map[bool]string{true: "enforced", false: "not enforced"}
	detail := fmt.Sprintf("file limits %s, network limits %s", state[enforced.Files], state[enforced.Network])
	if enforced.ABI > 0 {
		detail += fmt.Sprintf(" (Landlock ABI %d)", enforced.ABI)
	}
	detail = strings.Join(append([]string{detail}, enforced.Gaps...), "; ")
	switch {
	case !enforced.Files || !enforced.Network:
		return warn(detail, "run on Linux with Landlock and seccomp, without --sandbox off or --network open; "+
			"until then the classifier reviews every build and test")
	case len(enforced.Gaps) > 0:
		return warn(detail, "use Linux 6.12 or later, and keep credentials outside the workspace")
	}
	return pass("%s", detail)
}
