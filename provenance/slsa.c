#include "provenance/slsa.h"

#include "base/product.h"
#include "base/text/units.h"

static cJSON *resource(const struct material *material)
{
	cJSON *annotations = JSON_OBJECT({ "mirror", json_string(material->mirror) },
					 { "stage", json_string(material->stage) });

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
	cJSON *others = cJSON_CreateArray();

	for (size_t i = 1; i < state->refs.len; i++)
		json_append(others, json_string(state->refs.items[i]));
	return JSON_OBJECT({ "repository", json_string(state->repository) },
			   { "ref", state->refs.len ? json_string(state->refs.items[0]) : NULL },
			   { "otherRefs", json_unless_empty(others) },
			   { "commit", json_string(state->commit) },
			   { "path", json_string(state->path) },
			   { "dirty", json_bool(state->dirty) });
}

static cJSON *registry_cache(const struct reused_entries *entries)
{
	cJSON *all = cJSON_CreateArray();

	vec_each (entry, entries)
		json_append(all, JSON_OBJECT({ "name", json_string(entry->label) },
					     { "key", json_digest(&entry->key) },
					     { "manifest", json_digest(&entry->manifest) },
					     { "signer", json_digest(&entry->signer) }));
	return json_unless_empty(all);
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
			      { "dockerfile",
				facts->dockerfile ? cJSON_Parse(facts->dockerfile) : NULL },
			      { "source", source(&facts->source) }) },
		{ "internalParameters",
		  JSON_OBJECT({ "epoch", json_int(facts->epoch) },
			      { "isolation", json_string(facts->isolation) },
			      { "compressor", json_string(facts->compressor) },
			      { "mirrors",
				json_string(facts->adopted_mirrors ? "adopted" : "approved") },
			      { "cachedStages", json_strings(&facts->cached_stages) },
			      { "registryCache", registry_cache(&facts->reused) },
			      { "gitRepositories",
				examined_repositories_to_json(&facts->repositories) }) },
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

/* GitLab states the ref only among the job's variables, which it may leave empty. */
static void read_gitlab_ref(struct arena *arena, const cJSON *variables, struct strings *refs)
{
	const char *branch = json_text(variables, "CI_COMMIT_BRANCH");
	const char *tag = json_text(variables, "CI_COMMIT_TAG");

	if (branch && *branch)
		strings_pushf(arena, refs, "refs/heads/%s", branch);
	else if (tag && *tag)
		strings_pushf(arena, refs, "refs/tags/%s", tag);
}

/* Build types differ in where they put the source. A ref counts only beside its repository. */
static void read_source(struct arena *arena, const cJSON *external, struct build_claims *claims)
{
	const struct {
		const cJSON *object;
		const char *key;
	} places[] = {
		{ json_get(external, "source"), "repository" },	  /* ours */
		{ json_get(external, "workflow"), "repository" }, /* GitHub */
		{ external, "source" },				  /* GitLab */
		{ json_get(external, "source"), "uri" },
		{ json_get(external, "configSource"), "uri" }, /* BuildKit, and all of v0.2 */
		{ external, "repository" },
		{ json_get(external, "buildConfigSource"), "repository" }, /* Tekton, Cloud Build */
	};
	const cJSON *place = json_get(external, "source"); /* ours, if the checkout has no origin */

	for (size_t i = 0; i < ARRAY_LEN(places) && !claims->repository; i++) {
		claims->repository =
			arena_strdup(arena, json_text(places[i].object, places[i].key));
		if (claims->repository)
			place = places[i].object;
	}
	if (json_text(place, "ref"))
		strings_push(arena, &claims->refs, arena_strdup(arena, json_text(place, "ref")));
	json_copy_strings(arena, json_get(place, "otherRefs"), &claims->refs);
	if (!claims->refs.len)
		read_gitlab_ref(arena, json_get(place, "variables") ?: place, &claims->refs);
}

static struct build_claims read_v0_2(struct arena *arena, const cJSON *predicate)
{
	struct build_claims claims = {
		.build_type = arena_strdup(arena, json_text(predicate, "buildType")),
		.builder_id = arena_strdup(arena, json_text(json_get(predicate, "builder"), "id")),
	};

	read_source(arena, json_get(predicate, "invocation"), &claims);
	return claims;
}

static struct build_claims read_v1(struct arena *arena, const cJSON *predicate)
{
	const cJSON *definition = json_get(predicate, "buildDefinition");
	const cJSON *external = json_get(definition, "externalParameters");
	const cJSON *internal = json_get(definition, "internalParameters");
	const cJSON *run = json_get(predicate, "runDetails");
	struct build_claims claims = {
		.build_type = arena_strdup(arena, json_text(definition, "buildType")),
		.builder_id = arena_strdup(arena, json_text(json_get(run, "builder"), "id")),
		.image_name = arena_strdup(arena, json_text(external, "image")),
		.commit = arena_strdup(arena, json_text(json_get(external, "source"), "commit")),
		.is_clean = cJSON_IsFalse(json_get(json_get(external, "source"), "dirty")),
		.used_approved_mirrors = streq(json_text(internal, "mirrors"), "approved"),
		.did_own_work = streq(json_text(definition, "buildType"), BUILD_TYPE) &&
				!json_get(internal, "registryCache"),
		.isolation = arena_strdup(arena, json_text(internal, "isolation")),
		.compressor = arena_strdup(arena, json_text(internal, "compressor")),
		.recipe = resource_digest(json_get(external, "recipe")),
		.lock = resource_digest(json_get(external, "lock")),
		.repositories =
			examined_repositories_parse(arena, json_get(internal, "gitRepositories")),
	};

	read_source(arena, external, &claims);
	if (json_get(external, "dockerfile"))
		claims.dockerfile = json_print(arena, json_get(external, "dockerfile")).ptr;
	if (!time_parse(json_text(json_get(run, "metadata"), "finishedOn") ?: "", &claims.finished))
		claims.finished = 0;
	json_each (item, json_get(definition, "resolvedDependencies"))
		vec_push(arena, &claims.materials,
			 { .name = arena_strdup(arena, json_text(item, "name")),
			   .digest = resource_digest(item) });
	return claims;
}

struct build_claims slsa_read(struct arena *arena, const struct record *record)
{
	AUTO_JSON predicate = record_predicate(record);

	return streq(record->predicate_type, PREDICATE_OLD_PROVENANCE) ? read_v0_2(arena, predicate)
								       : read_v1(arena, predicate);
}
