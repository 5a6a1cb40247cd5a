// Package sandbox starts the agent's commands and limits what they can reach.
//
// Limits describes the files that may be read and written. A Sandbox runs commands through a
// launcher: this same binary, started once, which is the parent of every command and kills them all
// when the runner ends. On Linux one of the launcher's threads gives up its capabilities, enters a
// Landlock domain and installs a seccomp filter, and confined commands are forked from that thread.
// The filter hands the calls that Landlock cannot judge to the launcher's supervisor. Other hosts
// are reached through a proxy in the runner.
package sandbox
