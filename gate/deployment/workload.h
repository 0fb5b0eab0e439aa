/* What is running, as Kubernetes, Docker or Podman reports it. */
#pragma once

#include "base/digest.h"
#include "base/memory/vec.h"

#define WORKLOAD_MAX_SIZE (512 * MIB)

struct container {
	const char *title; /* "NAMESPACE/POD/NAME", or else the name */
	const char *name;
	const char *image; /* as it was asked for, perhaps by tag; "" if that is not stated */

	/* What runs: an index, a manifest or a config. Unset if only a tag is known. */
	struct digest digest;
	const char *source;	 /* the most exact reference under which a registry may hold that */
	struct strings known_as; /* the runtime's references for that, which `image` may not be */
	struct strings repositories; /* each registry repository that any of those names */

	const char *idle; /* why it is not running, as in "waiting: ErrImagePull"; or NULL */
};

struct containers {
	VEC_OF(struct container);
	struct strings image_volumes; /* which Pods mount, and which are no containers */
};

/*
 * Reads `kubectl get pods -o json`, `docker inspect`, `podman inspect`, or references, as a JSON
 * array or separated by blanks. Fails with FAULT_INPUT on any item that it cannot account for.
 */
MUST_CHECK bool workload_parse(struct arena *arena, struct str text, struct containers *out,
			       struct error *err);

/* Matches a shell pattern against the title, the name, and what runs, with or without its tag. */
bool container_matches(const struct container *container, const char *pattern);
