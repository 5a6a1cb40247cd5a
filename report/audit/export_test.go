package audit

// Verify lets the tests check thousands of changed logs without writing each to a file.
var Verify = verify
