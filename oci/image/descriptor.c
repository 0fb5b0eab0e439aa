#include "oci/image/descriptor.h"

bool descriptor_is_index(const struct descriptor *descriptor)
{
	return streq(descriptor->media_type, MEDIA_INDEX) ||
	       streq(descriptor->media_type, MEDIA_DOCKER_INDEX);
}

bool descriptor_is_manifest(const struct descriptor *descriptor)
{
	return streq(descriptor->media_type, MEDIA_MANIFEST) ||
	       streq(descriptor->media_type, MEDIA_DOCKER_MANIFEST);
}

static cJSON *platform_to_json(const char *platform)
{
	struct str os, architecture;

	if (!str_cut(str_from(platform), '/', &os, &architecture))
		return NULL;
	return JSON_OBJECT({ "architecture", json_string(architecture.ptr) },
			   { "os", json_stringf("%.*s", STR_ARG(os)) });
}

cJSON *descriptor_to_json(const struct descriptor *descriptor)
{
	return JSON_OBJECT({ "mediaType", json_string(descriptor->media_type) },
			   { "digest", json_digest(&descriptor->blob.digest) },
			   { "size", json_int(descriptor->blob.size) },
			   { "artifactType", json_string(descriptor->artifact_type) },
			   { "platform", platform_to_json(descriptor->platform) },
			   { "annotations", pairs_to_json(&descriptor->annotations) });
}

bool descriptor_parse(struct arena *arena, const cJSON *json, struct descriptor *out,
		      struct error *err)
{
	const cJSON *platform = json_get(json, "platform");
	const char *media_type, *variant = json_text(platform, "variant") ?: "";

	*out = (struct descriptor){ .needs_newer_cpu =
					    !strings_contain(&STRINGS("", "v1", "v8"), variant) };
	if (!json_need_text(json, "mediaType", &media_type, err) ||
	    !json_need_digest(json, "digest", &out->blob.digest, err) ||
	    !json_need_uint(json, "size", &out->blob.size, err))
		return false;
	out->media_type = arena_strdup(arena, media_type);
	out->artifact_type = arena_strdup(arena, json_text(json, "artifactType"));
	if (json_text(platform, "os") && json_text(platform, "architecture"))
		out->platform = arena_printf(arena, "%s/%s", json_text(platform, "os"),
					     json_text(platform, "architecture"));
	pairs_from_json(arena, json_get(json, "annotations"), &out->annotations);
	return true;
}

bool descriptors_parse(struct arena *arena, const cJSON *object, const char *key,
		       struct descriptors *out, struct error *err)
{
	const cJSON *array;

	if (!json_need_array(object, key, &array, err))
		return false;
	json_each (item, array) {
		struct descriptor descriptor;

		if (!descriptor_parse(arena, item, &descriptor, err))
			return fail_within(err, "in \"%s\"", key);
		vec_push(arena, out, descriptor);
	}
	return true;
}

cJSON *descriptors_to_index(const struct descriptors *manifests)
{
	cJSON *list = cJSON_CreateArray();

	vec_each (manifest, manifests)
		json_append(list, descriptor_to_json(manifest));
	return JSON_OBJECT({ "schemaVersion", json_int(2) },
			   { "mediaType", json_string(MEDIA_INDEX) }, { "manifests", list });
}
