/* The names of images in registries: HOST[:PORT]/PATH[:TAG][@sha256:HEX]. */
#pragma once

#include "base/digest.h"

#define DEFAULT_TAG "latest"
#define DOCKER_HUB "docker.io"

struct reference {
	const char *host;     /* lower case, with its port; NULL from reference_parse_path() */
	const char *path;     /* "platform/debian" */
	const char *tag;      /* or NULL */
	struct digest digest; /* or unset */
};

/* True if the first component of @text has a dot or a port, or is "localhost". */
bool reference_names_host(const char *text);

/* "docker://" may come first. No registry is implied, so a missing host is FAULT_INPUT. */
MUST_CHECK bool reference_parse(struct arena *arena, const char *text, struct reference *out,
				struct error *err);
/*
 * Reads a name as Docker does in a FROM line, where "debian:12" is docker.io/library/debian:12.
 * The host is DOCKER_HUB if none is given, and in place of index.docker.io.
 */
MUST_CHECK bool reference_parse_docker(struct arena *arena, const char *text, struct reference *out,
				       struct error *err);
/* Reads PATH[:TAG][@sha256:HEX], where something else says which registry. */
MUST_CHECK bool reference_parse_path(struct arena *arena, const char *text, struct reference *out,
				     struct error *err);

bool reference_is_path(const char *path);
bool reference_is_tag(const char *text);

/* True for each of Docker Hub's three host names. */
bool reference_is_docker_hub(const char *host);
/* The server that answers for the registry @host: itself, but for DOCKER_HUB. */
const char *reference_api_host(const char *host);

/* "HOST/PATH" */
const char *reference_repository(struct arena *arena, const struct reference *reference);
/* What to ask the repository for: the digest, or else the tag, or else DEFAULT_TAG. */
const char *reference_target(struct arena *arena, const struct reference *reference);

/* reference_parse() for a repository whose tags imgbuild chooses, so that it may have none. */
MUST_CHECK bool reference_parse_repository(struct arena *arena, const char *text,
					   struct reference *out, struct error *err);
