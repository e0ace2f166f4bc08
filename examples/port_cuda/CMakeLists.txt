# Nothing to build here: README.md has the two nvcc commands, which use an installed libxfer.
