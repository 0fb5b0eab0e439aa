/*
 * All that a lock's format decides about an image's bytes. A lock builds the same content for
 * ever, so the rules of a released format never change.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/io/compress.h"

#define OLDEST_FORMAT 1
#define NEWEST_FORMAT 2

struct format_rules {
	bool npm_scripts_get_more;	/* all of npm's variables, and a Node from a later table */
	bool writes_apt_sources;	/* where apt is installed */
	bool keeps_base_layers;		/* rather than flatten every base image */
	bool inherits_healthcheck;	/* and the shell, from a base image */
	bool splits_every_package_type; /* wheels and npm packages into layers, as Debian's are */
	bool trusts_promises; /* an interpreter's path and version come from pins, even once
				 installed */
	bool steps_are_like_containers; /* they have pseudo-terminals and a name for localhost */
	bool cleans_up_after_steps;
	bool searches_path;	      /* for an interpreter, rather than two fixed folders */
	bool skips_empty_output;      /* an empty out/ in a local folder */
	bool settles_generated_files; /* see apt/install/generated.h */
	bool has_uniform_sandbox;     /* see sandbox/uniform/ */
	enum codec zstd, gzip;
	uint64_t default_layers; /* above a base's own */
};

const struct format_rules *format_rules(unsigned format);
/* The codec that writes the layers which a plan asks for. */
enum codec format_codec(unsigned format, enum codec wanted);
