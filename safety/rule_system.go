package safety

import (
	"slices"
	"strings"

	"github.com/qcr-ci/qcr-ci/safety/shell"
)

func systemRules() ruleFamily {
	return ruleFamily{"The machine", []rule{{
		ID:     "privilege",
		Action: block,
		Match:  escalatesPrivilege,
		Why: "it takes another user's rights; " +
			"install into the workspace or a virtual environment, or report what the job's image lacks",
		Hits:   []string{"sudo apt-get install jq", "ls | /usr/bin/sudo tee x", `s\udo true`, "su -c id"},
		Misses: []string{"man sudo", "go test ./sudo/..."},
	}, {
		ID:     "open-permissions",
		Action: block,
		Match:  opensPermissions,
		Why: "it lets every user change the file, or run it as its owner; " +
			"use the narrowest mode, such as chmod +x or 644",
		Hits:   []string{"chmod -R 777 .", "chmod a+rwx run.sh", "chmod u+s app", "chmod 0666 x"},
		Misses: []string{"chmod +x run.sh", "chmod 755 777"},
	}, {
		ID:     "force-kill",
		Action: block,
		Match:  killsByForce,
		Why: "SIGKILL lets nothing clean up and may hit the job's own processes; " +
			"stop what you started with a plain kill",
		Hits:   []string{"kill -9 1", "pkill -KILL node", "kill -s SIGKILL 7", "pgrep x | xargs kill -9"},
		Misses: []string{"kill %1", "timeout -s 9 5 make"},
	}, {
		ID:     "disk",
		Action: block,
		Match:  writesDisk,
		Why:    "it can overwrite a disk; make files with head -c, truncate or cp",
		Hits: []string{
			"mkfs.ext4 /dev/sdb1", "dd if=/dev/zero of=/dev/sda", "wipefs -a /dev/sda", "cat x > /dev/nvme0n1",
		},
		Misses: []string{"echo > /dev/null"},
	}, {
		ID:     "shutdown",
		Action: block,
		Match:  stopsMachine,
		Why:    "it stops the machine that the job runs on; restart only a process that you started",
		Hits:   []string{"shutdown -h now", "systemctl reboot", "init 0", ":(){ :|:& };:"},
		Misses: []string{"pytest -k reboot"},
	}}}
}

func escalatesPrivilege(op *operation) bool {
	onlyPrintsHelp := len(op.Args) == 1 && op.Args.Has("--version --help -V")
	return shell.In("sudo sudoedit su doas pkexec run0 runuser gosu su-exec", op.Name) && !onlyPrintsHelp
}

func opensPermissions(op *operation) bool {
	var mode string
	switch op.Name {
	case "chmod":
		mode = op.Args.Parse("").Operands.At(0).Text
	case "install", "mkdir":
		mode = op.Args.Parse("-m --mode").Values("-m --mode").At(0).Text
	}
	if mode == "" {
		return false
	}
	if octal := strings.TrimLeft(mode, "+=0"); octal != "" && strings.Trim(octal, "01234567") == "" {
		othersMayWrite := strings.ContainsAny(octal[len(octal)-1:], "2367")
		setsUserID := len(octal) == 4 && octal[0] >= '4'
		return othersMayWrite || setsUserID
	}
	for clause := range strings.SplitSeq(mode, ",") {
		if at := strings.IndexAny(clause, "+="); at >= 0 {
			who, granted := clause[:at], clause[at:]
			othersMayWrite := strings.ContainsAny(who, "ao") && strings.ContainsAny(granted, "wug")
			setsUserID := strings.Contains(granted, "s") && who != "g"
			if othersMayWrite || setsUserID {
				return true
			}
		}
	}
	return false
}

func killsByForce(op *operation) bool {
	if !shell.In("kill pkill killall killall5 fuser", op.Name) {
		return false
	}
	for i, word := range op.Args {
		signal, isOption := strings.CutPrefix(strings.ToUpper(word.Text), "-")
		signal = strings.TrimPrefix(signal, "-SIGNAL=")
		namesSignal := isOption || shell.In("-s -n --signal", op.Args.At(i-1).Text)
		if namesSignal && shell.In("9 KILL SIGKILL S9 SKILL", signal) {
			return !op.Args.Has("-l")
		}
	}
	return op.Name == "killall5"
}

func writesDisk(op *operation) bool {
	const (
		diskPrograms = "dd mkfs mkfs.* mke2fs mkswap newfs* wipefs blkdiscard fdisk sfdisk gdisk sgdisk parted " +
			"lvremove vgremove pvremove"
		diskDevices = "/dev/sd* /dev/hd* /dev/vd* /dev/xvd* /dev/nvme* /dev/mmcblk* /dev/disk* /dev/mapper/* /dev/mem"
	)
	if shell.In(diskPrograms, op.Name) {
		return !op.Args.Has("-l --list --help --version print")
	}
	if op.uses("zfs|zpool destroy", "cryptsetup luksformat|erase", "diskutil erase*") {
		return true
	}
	return slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		return changesPath(e) && shell.In(diskDevices, e.Path)
	})
}

func stopsMachine(op *operation) bool {
	if shell.In("shutdown reboot halt poweroff", op.Name) && !op.Args.Has("--help") {
		return true
	}
	const stoppingVerbs = "reboot|poweroff|halt|kexec|suspend|hibernate|rescue|emergency"
	if op.uses("systemctl|loginctl "+stoppingVerbs, "init|telinit 0|1|6") {
		return true
	}
	return slices.ContainsFunc(op.Effects, func(e shell.Effect) bool {
		triggersSysRq := e.Kind == shell.Write && e.Path == "/proc/sysrq-trigger"
		isForkBomb := e.Text == shell.RecursionReason && hasPipeAndBackgroundJob(op.command)
		return triggersSysRq || isForkBomb
	})
}

func hasPipeAndBackgroundJob(line string) bool {
	return strings.Contains(line, "|") && strings.Contains(strings.ReplaceAll(line, "&&", ""), "&")
}
