#include "gate/deployment/workload.h"

#include "base/json/json.h"
#include "oci/image/reference.h"

#include <fnmatch.h>

#define MAX_CONTAINERS 1000000
#define MAX_IN_POD 1000

/* Kubernetes puts "docker-pullable://" and the like in front. */
static const char *without_scheme(const char *id)
{
	const char *scheme_end = strstr(id, "://");

	return scheme_end ? scheme_end + strlen("://") : id;
}

/* Takes "REPOSITORY@sha256:HEX", "sha256:HEX" and Podman's bare "HEX". */
static struct digest digest_in(const char *id)
{
	const char *at = strrchr(id, '@');
	struct str text = str_from(at ? at + 1 : without_scheme(id));
	struct digest digest;

	return digest_parse_name(text, &digest) || (!at && digest_parse_hex(text, &digest))
		       ? digest
		       : (struct digest){ 0 };
}

static const char *repository_of(struct arena *arena, const char *reference)
{
	char *name = arena_copy(arena, reference, strcspn(reference, "@"));
	char *colon = strrchr(name, ':');

	if (colon && !strchr(colon, '/'))
		*colon = '\0';
	return name;
}

/* A name without a host means whatever the node's runtime makes of it, so it cannot be asked. */
static void add_repository(struct arena *arena, struct container *container, const char *name)
{
	AUTO(error) unusable = { 0 };
	struct reference reference;

	if (!name || !reference_parse(arena, repository_of(arena, without_scheme(name)), &reference,
				      &unusable))
		return;
	const char *repository = reference_repository(arena, &reference);

	if (!strings_contain(&container->repositories, repository))
		strings_push(arena, &container->repositories, repository);
}

/* @id is what the runtime says runs. Without one, only a digest in @image can tell. */
static struct container describe(struct arena *arena, const char *name, const char *image,
				 const char *id)
{
	struct container container = { .name = arena_strdup(arena, name),
				       .image = arena_strdup(arena, image ?: "") };

	id = id && *id ? id : container.image;
	container.title = container.name;
	container.digest = digest_in(id);
	container.source =
		arena_strdup(arena, without_scheme(strchr(id, '@') ? id : container.image));
	strings_push(arena, &container.known_as, container.image);
	add_repository(arena, &container, container.source);
	add_repository(arena, &container, container.image);
	return container;
}

static const cJSON *find_named(const cJSON *list, const char *name)
{
	json_each (item, list)
		if (streq(json_text(item, "name"), name))
			return item;
	return NULL;
}

static const char *idle_in_pod(struct arena *arena, const cJSON *pod, const cJSON *status)
{
	const char *phase = json_text(json_get(pod, "status"), "phase");
	const cJSON *state = json_get(status, "state");

	json_each (member, cJSON_IsObject(state) ? state : NULL) {
		const char *reason = json_text(member, "reason");

		if (!streq(member->string, "running") && !cJSON_IsNull(member))
			return arena_printf(arena, "%s%s%s", member->string, reason ? ": " : "",
					    reason ?: "");
	}
	/* The status of an evicted Pod, or of one on a lost node, may never be brought up to date.
	 */
	if (phase && !streq(phase, "Running") && !streq(phase, "Pending"))
		return arena_printf(arena, "in a Pod whose phase is %s", phase);
	if (json_get(state, "running") || str_from(json_text(status, "imageID")).len)
		return NULL;
	return "not started";
}

static void add_to_pod(struct arena *arena, const cJSON *pod, const cJSON *spec,
		       const cJSON *status, struct containers *out)
{
	const cJSON *metadata = json_get(pod, "metadata");
	struct container container =
		describe(arena, json_text(spec ?: status, "name") ?: "unnamed",
			 json_text(spec ?: status, "image"), json_text(status, "imageID"));

	/* A Pod's spec can be edited while the old image still runs. */
	if (str_from(json_text(status, "imageID")).len) {
		container.known_as = (struct strings){ 0 };
		strings_pushf(arena, &container.known_as, "%s", json_text(status, "image") ?: "");
		strings_pushf(arena, &container.known_as, "%s",
			      without_scheme(json_text(status, "imageID")));
	}
	add_repository(arena, &container, json_text(status, "image"));
	container.idle = idle_in_pod(arena, pod, status);
	container.title =
		arena_printf(arena, "%s/%s/%s", json_text(metadata, "namespace") ?: "default",
			     json_text(metadata, "name") ?: "unnamed", container.name);
	vec_push(arena, out, container);
}

/* A container counts whether it has only a status or, not yet started, only a spec. */
static bool parse_pod(struct arena *arena, const cJSON *pod, struct containers *out,
		      struct error *err)
{
	static const struct {
		const char *specs, *statuses;
	} kinds[] = {
		{ "initContainers", "initContainerStatuses" },
		{ "containers", "containerStatuses" },
		{ "ephemeralContainers", "ephemeralContainerStatuses" },
	};
	size_t before = out->len;

	for (size_t i = 0; i < ARRAY_LEN(kinds); i++) {
		const cJSON *specs = json_get(json_get(pod, "spec"), kinds[i].specs);
		const cJSON *statuses = json_get(json_get(pod, "status"), kinds[i].statuses);

		if (cJSON_GetArraySize(specs) > MAX_IN_POD ||
		    cJSON_GetArraySize(statuses) > MAX_IN_POD)
			return fail(err, FAULT_INPUT, "a pod has more than %d containers",
				    MAX_IN_POD);
		json_each (status, statuses)
			add_to_pod(arena, pod, find_named(specs, json_text(status, "name")), status,
				   out);
		json_each (spec, specs)
			if (!find_named(statuses, json_text(spec, "name")))
				add_to_pod(arena, pod, spec, NULL, out);
	}
	json_each (volume, json_get(json_get(pod, "spec"), "volumes")) {
		const char *reference = json_text(json_get(volume, "image"), "reference");

		if (reference)
			strings_push(arena, &out->image_volumes, arena_strdup(arena, reference));
	}
	return out->len > before || fail(err, FAULT_INPUT, "the pod %s lists no container",
					 json_text(json_get(pod, "metadata"), "name") ?: "");
}

static const char *idle_when_inspected(struct arena *arena, const cJSON *state)
{
	const char *status = json_text(state, "Status");

	if (status && *status)
		return streq(status, "running") ? NULL : arena_strdup(arena, status);
	return cJSON_IsFalse(json_get(state, "Running")) ? "stopped" : NULL;
}

/* "Image" is the runtime's own name for what runs. Podman adds the digest that it pulled. */
static void parse_inspected(struct arena *arena, const cJSON *item, struct containers *out)
{
	const char *name = json_text(item, "Name") ?: json_text(item, "Id") ?: "unnamed";
	const char *pulled = json_text(item, "ImageDigest");
	struct container container = describe(
		arena, name + (*name == '/'),
		json_text(item, "ImageName") ?: json_text(json_get(item, "Config"), "Image"),
		json_text(item, "Image") ?: pulled);

	if (pulled && *pulled && *container.image)
		container.source =
			arena_printf(arena, "%s@%s", repository_of(arena, container.image), pulled);
	container.idle = idle_when_inspected(arena, json_get(item, "State"));
	vec_push(arena, out, container);
}

static void add_reference(struct arena *arena, const char *reference, struct containers *out)
{
	vec_push(arena, out, describe(arena, reference, reference, NULL));
}

static bool check_count(const struct containers *containers, struct error *err)
{
	return containers->len <= MAX_CONTAINERS ||
	       fail(err, FAULT_INPUT, "there are more than %d containers", MAX_CONTAINERS);
}

static bool parse_item(struct arena *arena, const cJSON *item, struct containers *out,
		       struct error *err)
{
	const cJSON *list = cJSON_IsArray(item) ? item : json_get(item, "items");
	const char *kind = json_text(item, "kind");

	if (str_from(json_text(json_get(item, "metadata"), "continue")).len) {
		fail(err, FAULT_INPUT, "this is only one page of a longer list");
		return fail_hint(err, "use `kubectl get pods -o json`, which joins the pages");
	}
	if (cJSON_IsArray(list)) {
		json_each (child, list)
			if (!parse_item(arena, child, out, err) || !check_count(out, err))
				return false;
	} else if (cJSON_IsString(item)) {
		add_reference(arena, item->valuestring, out);
	} else if (streq(kind, "Pod") ||
		   (!kind && (json_get(item, "spec") || json_get(item, "status")))) {
		return parse_pod(arena, item, out, err);
	} else if (json_text(item, "Image") || json_text(item, "ImageDigest")) {
		parse_inspected(arena, item, out);
	} else {
		fail(err, FAULT_INPUT, "%s%s is not a pod or a container", kind ? "a " : "an item",
		     kind ?: "");
		return fail_hint(err,
				 "give the output of `kubectl get pods -o json`, or of `docker "
				 "inspect` or `podman inspect` on containers");
	}
	return true;
}

static bool parse_references(struct arena *arena, struct str text, struct containers *out,
			     struct error *err)
{
	struct str line, word, comment;

	for (size_t number = 1; str_next_line(&text, &line); number++) {
		for (str_cut(line, '#', &line, &comment); str_next_word(&line, &word);) {
			const char *reference = str_dup(arena, word);

			if (!consists_of(reference, LETTERS DIGITS "._-/:@[]"))
				return fail(err, FAULT_INPUT,
					    "line %zu: \"%.60s\" is not an image reference, and "
					    "the text does not start as JSON",
					    number, reference);
			add_reference(arena, reference, out);
			if (!check_count(out, err))
				return false;
		}
	}
	return true;
}

bool workload_parse(struct arena *arena, struct str text, struct containers *out, struct error *err)
{
	struct str rest = str_trim(text);
	AUTO_JSON document = NULL;

	*out = (struct containers){ 0 };
	if (rest.len && (*rest.ptr == '{' || *rest.ptr == '['))
		return json_parse(text, &document, err) && parse_item(arena, document, out, err);
	if (str_contains(rest, "apiVersion:")) {
		fail(err, FAULT_INPUT, "this is YAML");
		return fail_hint(err, "ask kubectl for -o json");
	}
	if (str_contains(rest, "  STATUS")) {
		fail(err, FAULT_INPUT, "this is a table, which names no digest");
		return fail_hint(err, "ask kubectl for -o json, or use `docker inspect`");
	}
	return parse_references(arena, text, out, err);
}

bool container_matches(const struct container *container, const char *pattern)
{
	AUTO(arena) scratch = { 0 };
	struct strings names = { 0 };

	strings_extend(&scratch, &names, &STRINGS(container->title, container->name));
	vec_each (reference, &container->known_as)
		strings_extend(&scratch, &names,
			       &STRINGS(*reference, repository_of(&scratch, *reference)));
	vec_each (name, &names)
		if (**name && fnmatch(pattern, *name, 0) == 0)
			return true;
	return false;
}
