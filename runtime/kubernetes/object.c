#include "runtime/kubernetes/object.h"

#include "base/text/text.h"

#define LABEL_MAX 63
#define SUBDOMAIN_MAX 253
#define SUFFIX_LEN 9 /* a hyphen and eight digits of a hash */

const char *kubernetes_name_from(struct arena *arena, const char *text)
{
	const char *name = text_slug(arena, text) ?: "image";
	const struct digest digest = digest_of(str_from(text));

	if (strlen(name) <= LABEL_MAX)
		return name;
	return arena_printf(arena, "%.*s-%.*s", LABEL_MAX - SUFFIX_LEN, name, SUFFIX_LEN - 1,
			    digest_hex(&digest).text);
}

static bool is_label(struct str text)
{
	struct str rest = text;

	str_take(&rest, LOWERCASE DIGITS "-");
	return text.len && text.len <= LABEL_MAX && !rest.len && text.ptr[0] != '-' &&
	       text.ptr[text.len - 1] != '-';
}

static bool fail_name(const char *what, const char *name, struct error *err)
{
	fail(err, FAULT_USAGE, "Kubernetes would refuse \"%s\" as the name of %s", name, what);
	return fail_hint(err, "use at most %d lowercase letters, digits and inner hyphens",
			 LABEL_MAX);
}

bool kubernetes_check_label(const char *what, const char *name, struct error *err)
{
	return is_label(str_from(name)) || fail_name(what, name, err);
}

bool kubernetes_check_name(const char *what, const char *name, struct error *err)
{
	struct str rest = str_from(name), label;
	bool has_more;

	do {
		has_more = str_cut(rest, '.', &label, &rest);
		if (!is_label(label) || strlen(name) > SUBDOMAIN_MAX)
			return fail_name(what, name, err);
	} while (has_more);
	return true;
}

cJSON *kubernetes_labels(const char *name)
{
	return JSON_OBJECT({ "app.kubernetes.io/name", json_string(name) },
			   { "app.kubernetes.io/managed-by", json_string("imgbuild") });
}

cJSON *kubernetes_object(const char *api_version, const char *kind, const char *name,
			 const char *namespace)
{
	return JSON_OBJECT({ "apiVersion", json_string(api_version) },
			   { "kind", json_string(kind) },
			   { "metadata", JSON_OBJECT({ "name", json_string(name) },
						     { "namespace", json_string(namespace) },
						     { "labels", kubernetes_labels(name) }) });
}
