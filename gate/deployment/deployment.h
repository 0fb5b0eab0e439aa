/* Checks running containers against one image, or each against the policy. */
#pragma once

#include "gate/deployment/workload.h"
#include "gate/verify.h"

/* How to reach a registry, which only the command line knows. */
struct image_finder {
	bool (*find)(void *context, const char *reference, struct image *out, struct error *err);
	bool (*open)(void *context, const char *name, struct repository **out, struct error *err);
	void *context;
};

struct deployment {
	struct containers containers;
	struct strings ignored; /* patterns for container_matches() */
	struct image_finder finder;
	const char *platform; /* that every node has, or NULL if an index could run as any */
};

/* Drops the platforms of @image that no container can be running, unless that is all of them. */
void deployment_narrow(struct arena *arena, const struct deployment *deployment,
		       struct image *image);

/* Adds checks that every container is the image of @verification, and that one is running. */
void deployment_check_image(const struct deployment *deployment,
			    const struct verification *verification);

/* Verifies each running image from its registry. Fails only if there can be no verdict. */
MUST_CHECK bool deployment_check_each(struct arena *arena, const struct deployment *deployment,
				      const struct verify_options *options, struct verdict *out,
				      struct error *err);
