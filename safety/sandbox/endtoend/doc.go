// Package endtoend tests the sandbox through the built binary: that it holds when the classifier
// is wrong, and that real toolchains work inside it. It has no code but tests.
package endtoend
