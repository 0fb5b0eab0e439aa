/* OCI descriptors and media types (image-spec 1.1, descriptor.md). */
#pragma once

#include "base/json/json.h"
#include "base/text/pairs.h"

#define MEDIA_INDEX "application/vnd.oci.image.index.v1+json"
#define MEDIA_MANIFEST "application/vnd.oci.image.manifest.v1+json"
#define MEDIA_CONFIG "application/vnd.oci.image.config.v1+json"
#define MEDIA_LAYER "application/vnd.oci.image.layer.v1.tar"
#define MEDIA_EMPTY "application/vnd.oci.empty.v1+json"
#define MEDIA_DOCKER_INDEX "application/vnd.docker.distribution.manifest.list.v2+json"
#define MEDIA_DOCKER_MANIFEST "application/vnd.docker.distribution.manifest.v2+json"

#define ANNOTATION_TAG "org.opencontainers.image.ref.name"
#define ANNOTATION_TITLE "org.opencontainers.image.title"

/* The most that a manifest, index or config may take; registries stop at 4 MiB. */
#define DOCUMENT_MAX_SIZE (16 * MIB)

struct descriptor {
	const char *media_type;
	struct blob blob;
	const char *artifact_type;  /* or NULL */
	const char *platform;	    /* "OS/ARCHITECTURE", or NULL */
	struct strings annotations; /* "key=value" */
	bool needs_newer_cpu; /* its platform has a variant beyond the first, as in amd64/v3 */
};

struct descriptors {
	VEC_OF(struct descriptor);
};

bool descriptor_is_index(const struct descriptor *descriptor);
bool descriptor_is_manifest(const struct descriptor *descriptor);

cJSON *descriptor_to_json(const struct descriptor *descriptor);
MUST_CHECK bool descriptor_parse(struct arena *arena, const cJSON *json, struct descriptor *out,
				 struct error *err);
/* Appends the descriptors in the array @key of @object. */
MUST_CHECK bool descriptors_parse(struct arena *arena, const cJSON *object, const char *key,
				  struct descriptors *out, struct error *err);
/* An image index of @manifests. */
cJSON *descriptors_to_index(const struct descriptors *manifests);
