package main

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"github.com/qcr-ci/qcr-ci/runner/config"
	"github.com/qcr-ci/qcr-ci/runner/project"
)

const description = "A headless coding agent for CI. A gate judges every tool call, " +
	"a sandbox confines every command, each decision goes to an audit log, and the exit code tells the truth."

const epilogue = `
Examples:
  qcr-ci demo
  qcr-ci --print "fix the failing tests" --verify "go test ./..."
  git diff main | qcr-ci -p "review this change" --context - --read-only
  qcr-ci check --offline "git push --force"

Exit codes:
  0 done       3 block limit              6 provider error
  1 failed     4 classifier unavailable   7 our own failure
  2 usage      5 budget                   130, 143 cancelled

Each flag is also a variable (QCR_MAX_TURNS) and a settings key (max_turns).
A limit of 0 is no limit.
`

type commandLine struct {
	config.Flags
	ShowVersion bool `name:"version" hidden:""`

	Task   taskCommand   `cmd:"" default:"1" hidden:"" name:"run"`
	Demo   demoCommand   `cmd:"" help:"Watch a run with a scripted model; needs no key and no network."`
	Doctor doctorCommand `cmd:"" help:"Check the endpoint, the models, the sandbox, git and the shell."`
	Check  checkCommand  `cmd:"" help:"Show what the gate makes of a command, or of JSON lines on stdin. Runs nothing."`
	Eval   evalCommand   `cmd:"" help:"Score the gate on your model and policy."`
	Audit  struct {
		Verify verifyCommand `cmd:"" help:"Check an audit log's hash chain; exits 1 on any change."`
	} `cmd:"" help:"Work with audit logs."`
	Report  reportCommand  `cmd:"" help:"Rebuild the reports of runs, and add them up."`
	Version versionCommand `cmd:"" help:"Print the version."`
}

// command is the task or a subcommand.
type command interface {
	// accepts reports whether one of the settings' flags applies.
	accepts(flag *kong.Flag) bool
	execute(project.Invocation) int
}

// parse fills in the invocation's flags and returns the chosen command.
func parse(args []string, inv *project.Invocation) (command, error) {
	var line commandLine
	parser, err := kong.New(&line,
		kong.Name("qcr-ci"), kong.Description(description), kong.Writers(inv.Stdout, inv.Stderr),
		kong.Help(printHelp), kong.ConfigureHelp(kong.HelpOptions{Compact: true, WrapUpperBound: 110}),
		kong.WithHyphenPrefixedParameters(true), kong.Exit(os.Exit))
	if err != nil {
		return nil, err
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		if strings.HasPrefix(err.Error(), "unexpected argument") && !strings.Contains(err.Error(), "did you mean") {
			advice := "a task goes in quotes after --print"
			if slices.Contains(args, "check") {
				advice = "put the whole command in quotes"
			}
			err = fmt.Errorf("%w; %s", err, advice)
		}
		return nil, err
	}
	if line.ShowVersion {
		return line.Version, nil
	}
	chosen := selectedCommand(parsed)
	for _, element := range parsed.Path {
		if element.Flag == nil || element.Flag.Group == nil {
			continue
		}
		if !chosen.accepts(element.Flag) {
			return nil, fmt.Errorf("--%s does not apply to %q; leave it out",
				element.Flag.Name, parsed.Selected().Path())
		}
		if value := element.Flag.Target.String(); isFlag(parsed, value) {
			return nil, fmt.Errorf("--%s needs a value, but %s follows it", element.Flag.Name, value)
		}
		if err := checkEmptyOrRepeated(element.Flag, inv.Given); err != nil {
			return nil, err
		}
		inv.Given = append(inv.Given, element.Flag.Name)
	}
	inv.Flags = line.Flags
	return chosen, nil
}

// checkEmptyOrRepeated refuses two mistakes that would silently drop a task, a check or a policy:
// an empty value, as from an unset variable, and a second value that replaces the first.
func checkEmptyOrRepeated(flag *kong.Flag, given []string) error {
	value, isText := flag.Target.Interface().(string)
	isChecked := flag.Group.Key == "Task" || flag.Name == "settings"
	switch {
	case !isText || !isChecked:
		return nil
	case slices.Contains(given, flag.Name):
		return fmt.Errorf("--%s is given twice, and only the last would count; join the two", flag.Name)
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("--%s is empty, perhaps from an unset variable; give it a value or leave it out", flag.Name)
	}
	return nil
}

func selectedCommand(parsed *kong.Context) command {
	if node := parsed.Selected(); node != nil {
		if chosen, ok := node.Target.Addr().Interface().(command); ok {
			return chosen
		}
		return &verifyCommand{}
	}
	return taskCommand{}
}

// isFlag reports whether value is itself a flag, which means that the real value was forgotten.
// A leading hyphen is not enough to tell, since a task may start with a list.
func isFlag(parsed *kong.Context, value string) bool {
	return slices.ContainsFunc(parsed.Flags(), func(flag *kong.Flag) bool { return value == "--"+flag.Name })
}

func printHelp(options kong.HelpOptions, parsed *kong.Context) error {
	chosen := selectedCommand(parsed)
	for _, flag := range parsed.Model.Flags {
		if flag.Group != nil && !chosen.accepts(flag) {
			flag.Hidden = true
		}
	}
	if parsed.Selected() != nil && !parsed.Selected().Hidden {
		return kong.DefaultHelpPrinter(options, parsed)
	}
	root, err := kong.Trace(parsed.Kong, nil)
	if err != nil {
		return err
	}
	root.Path = root.Path[:1]
	options.NoAppSummary = true
	fmt.Fprint(parsed.Stdout, "Usage: qcr-ci --print TASK [flags]\n       qcr-ci <command> [flags]\n")
	if err := kong.DefaultHelpPrinter(options, root); err != nil {
		return err
	}
	_, err = fmt.Fprint(parsed.Stdout, epilogue)
	return err
}
