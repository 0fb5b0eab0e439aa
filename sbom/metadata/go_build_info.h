/* What Go's linker records in a program: the text that `go version -m` prints. */
#pragma once

#include "sbom/metadata/program.h"

struct go_module {
	struct str path, version; /* the version is empty for one that was built from a folder */
};

struct go_build_info {
	struct str toolchain;	       /* "go1.22.1"; empty if this is no Go program */
	VEC(struct go_module) modules; /* after replacements */
};

/* The result borrows from @program. Fails with FAULT_INPUT if it is there and cannot be read. */
MUST_CHECK bool go_build_info_read(struct arena *arena, const struct program *program,
				   struct go_build_info *out, struct error *err);
