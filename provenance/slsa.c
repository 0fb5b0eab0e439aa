#include "provenance/slsa.h"

#include "base/product.h"
#include "base/units.h"

static cJSON *resource(const struct material *material)
{
	cJSON *annotations = JSON_OBJECT({ "mirror", json_string(material->mirror) });

	return JSON_OBJECT(
		{ "name", json_string(material->name) }, { "uri", json_string(material->uri) },
		{ "digest", JSON_OBJECT({ "sha256", json_hex(&material->digest) },
					{ "gitCommit", json_string(material->commit) }) },
		{ "annotations", json_unless_empty(annotations) });
}

static cJSON *source(const struct source_state *state)
{
	if (!state->commit)
		return NULL;
	return JSON_OBJECT({ "repository", json_string(state->repository) },
			   { "commit", json_string(state->commit) },
			   { "path", json_string(state->path) },
			   { "dirty", json_bool(state->dirty) });
}

static cJSON *build_definition(const struct build_facts *facts)
{
	cJSON *dependencies = cJSON_CreateArray();

	if (facts->source.commit)
		json_append(
			dependencies,
			JSON_OBJECT(
				{ "name", json_string("source") },
				{ "uri", facts->source.repository
						 ? json_stringf("git+%s", facts->source.repository)
						 : NULL },
				{ "digest", JSON_OBJECT({ "gitCommit",
							  json_string(facts->source.commit) }) }));
	json_append(dependencies, resource(&facts->recipe));
	json_append(dependencies, resource(&facts->lock));
	vec_each (material, &facts->materials)
		json_append(dependencies, resource(material));

	return JSON_OBJECT(
		{ "buildType", json_string(BUILD_TYPE) },
		{ "externalParameters",
		  JSON_OBJECT({ "image", json_string(facts->image_name) },
			      { "version", json_string(facts->image_version) },
			      { "platforms", json_strings(&facts->platforms) },
			      { "recipe", resource(&facts->recipe) },
			      { "lock", resource(&facts->lock) },
			      { "source", source(&facts->source) }) },
		{ "internalParameters",
		  JSON_OBJECT({ "epoch", json_int(facts->epoch) },
			      { "isolation", json_string(facts->isolation) },
			      { "compressor", json_string(facts->compressor) },
			      { "mirrors",
				json_string(facts->adopted_mirrors ? "adopted" : "approved") },
			      { "cachedStages", json_strings(&facts->cached_stages) }) },
		{ "resolvedDependencies", dependencies });
}

cJSON *slsa_predicate(const struct build_facts *facts)
{
	cJSON *builder = JSON_OBJECT(
		{ "id", json_string(facts->builder_id ?: DEFAULT_BUILDER_ID) },
		{ "version", JSON_OBJECT({ "imgbuild", json_string(IMGBUILD_VERSION) }) });
	cJSON *metadata =
		JSON_OBJECT({ "startedOn", json_string(time_format(facts->started).text) },
			    { "finishedOn", json_string(time_format(facts->finished).text) });

	return JSON_OBJECT(
		{ "buildDefinition", build_definition(facts) },
		{ "runDetails", JSON_OBJECT({ "builder", builder }, { "metadata", metadata }) });
}
