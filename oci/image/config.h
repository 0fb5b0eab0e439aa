/* How a container of an image starts: the `config` member of an OCI image configuration. */
#pragma once

#include "base/json/json.h"

#define DEFAULT_PATH "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

struct image_config {
	const char *user, *workdir, *stop_signal; /* or NULL */
	struct strings entrypoint, cmd;
	struct strings env, labels; /* "key=value"; edit with pairs_set() */
	struct strings ports;	    /* "8080/tcp" */
	struct strings volumes;
	const char *healthcheck; /* Docker's, as the JSON of the object; or NULL */
	struct strings shell;	 /* Docker's, for the RUN lines of a later build */
	/* Only a Dockerfile sets or inherits these two, so image_config_parse() leaves them out. */
	struct strings triggers; /* Docker's OnBuild */
	const char *author;	 /* which stands beside the `config` member */
};

cJSON *image_config_to_json(const struct image_config *config);
void image_config_parse(struct arena *arena, const cJSON *json, struct image_config *out);

/* One whose lists can be edited without changing @config. */
struct image_config image_config_copy(struct arena *arena, const struct image_config *config);
/* Puts @folder at the front of PATH. */
void image_config_prepend_path(struct arena *arena, struct image_config *config,
			       const char *folder);
