/* What the command line says about a Dockerfile's build. A zeroed one holds the defaults. */
#pragma once

#include "base/io/compress.h"
#include "base/report.h"
#include "oci/image/platform.h"

struct secret {
	const char *id;
	struct str value;
};

struct secrets {
	VEC_OF(struct secret);
};

struct dockerfile_options {
	/* These decide the image, and so are in its provenance. */
	const char *tag; /* NAME or NAME:TAG; NULL names it after its folder */
	const char *target;
	struct strings build_args, labels; /* "name=value" */
	struct strings build_contexts;	   /* "name=source" */
	const char *compression;	   /* NULL for gzip */
	const char *contract;		   /* the path of a file */

	const char *lock_path; /* NULL for DOCKERFILE.lock */
	struct platforms platforms;
	struct secrets secrets;
	struct reporter *reporter; /* for warnings about the text */
};
