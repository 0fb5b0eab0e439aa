/* The objects that make an API server enforce a list of digests. The rules are in CEL. */
#include "gate/deployment/admission.h"

#include "runtime/kubernetes/object.h"

#define API_VERSION "admissionregistration.k8s.io/v1"
#define SYSTEM_NAMESPACE "kube-system"
#define DIGESTS_IN_EXPRESSION 1000 /* CEL takes 100,000 characters in one */

/* Gives [name, image] for every image that a Pod would pull. */
static cJSON *images_of(const char *pod, const char *otherwise)
{
	return json_stringf(
		"%s(%s.spec.containers +\n"
		"  %s.spec.?initContainers.orValue([]) +\n"
		"  %s.spec.?ephemeralContainers.orValue([]))\n"
		"  .map(c, [string(c.name), string(c.?image.orValue(''))]) +\n"
		"%s.spec.?volumes.orValue([]).filter(v, has(v.image))\n"
		"  .map(v, ['volume ' + string(v.name), string(v.image.?reference.orValue(''))])\n",
		otherwise, pod, pod, pod, pod);
}

static cJSON *variable(const char *name, cJSON *expression)
{
	return JSON_OBJECT({ "name", json_string(name) }, { "expression", expression });
}

/*
 * The list is part of the policy, and no parameter. An API server stops watching ConfigMaps for
 * good once no binding refers to one, and then goes by a stale list or by none.
 */
static void add_admitted(cJSON *variables, const struct strings *digests)
{
	AUTO(arena) scratch = { 0 };
	struct strings parts = { 0 };

	for (size_t start = 0; start < digests->len; start += DIGESTS_IN_EXPRESSION) {
		const char *name = arena_printf(&scratch, "digests%zu", parts.len + 1);
		AUTO(buf) list = { 0 };

		for (size_t i = start; i < digests->len && i < start + DIGESTS_IN_EXPRESSION; i++)
			buf_printf(&list, "%s'%s'", i > start ? ",\n " : "", digests->items[i]);
		json_append(variables, variable(name, json_stringf("[%s]\n", buf_str(&list).ptr)));
		strings_pushf(&scratch, &parts, "variables.%s", name);
	}
	json_append(
		variables,
		variable("admitted",
			 json_string(parts.len ? strings_join(&scratch, &parts, " + ") : "[]")));
}

/* A Pod keeps the images that it has, or a withdrawn one could never shed its finalizers. */
static cJSON *variables(const struct strings *digests)
{
	cJSON *all = cJSON_CreateArray();

	add_admitted(all, digests);
	json_append(all, variable("images", images_of("object", "")));
	json_append(all, variable("earlier", images_of("oldObject", "oldObject == null ? [] :\n")));
	json_append(all,
		    variable("refused",
			     json_string("variables.images.filter(i, !(i in variables.earlier))\n"
					 "  .map(i, i[1])\n"
					 "  .filter(image, "
					 "!(image.matches('^[^@]+@sha256:[0-9a-f]{64}$') &&\n"
					 "    image.split('@')[1] in variables.admitted))\n")));
	return all;
}

static cJSON *policy(const struct admission *admission, const struct strings *digests)
{
	cJSON *object =
		kubernetes_object(API_VERSION, "ValidatingAdmissionPolicy", admission->name, NULL);
	cJSON *pods = JSON_OBJECT(
		{ "apiGroups", json_strings(&STRINGS("")) },
		{ "apiVersions", json_strings(&STRINGS("v1")) },
		{ "operations", json_strings(&STRINGS("CREATE", "UPDATE")) },
		{ "resources", json_strings(&STRINGS("pods", "pods/ephemeralcontainers")) });
	cJSON *validation = JSON_OBJECT(
		{ "expression", json_string("size(variables.refused) == 0") },
		{ "messageExpression",
		  json_string("variables.refused[0] + (variables.refused[0].contains('@') ?\n"
			      "  ' is not an admitted release' : ' is not named by digest')\n") },
		{ "reason", json_string("Forbidden") });

	json_add(object, "spec",
		 JSON_OBJECT(
			 { "failurePolicy", json_string("Fail") },
			 { "matchConstraints", JSON_OBJECT({ "resourceRules", JSON_ARRAY(pods) }) },
			 { "variables", variables(digests) },
			 { "validations", JSON_ARRAY(validation) }));
	return object;
}

static cJSON *namespace_selector(const struct strings *chosen)
{
	cJSON *term = JSON_OBJECT(
		{ "key", json_string("kubernetes.io/metadata.name") },
		{ "operator", json_string(chosen->len ? "In" : "NotIn") },
		{ "values", json_strings(chosen->len ? chosen : &STRINGS(SYSTEM_NAMESPACE)) });

	return JSON_OBJECT({ "matchExpressions", JSON_ARRAY(term) });
}

static cJSON *binding(const struct admission *admission)
{
	cJSON *object = kubernetes_object(API_VERSION, "ValidatingAdmissionPolicyBinding",
					  admission->name, NULL);
	cJSON *scope =
		JSON_OBJECT({ "namespaceSelector", namespace_selector(&admission->namespaces) });

	json_add(object, "spec",
		 JSON_OBJECT({ "policyName", json_string(admission->name) },
			     { "validationActions", json_strings(&STRINGS("Deny")) },
			     { "matchResources", scope }));
	return object;
}

/* For scripts that read the list. One value holds it, so no merge can keep a withdrawn digest. */
static cJSON *listing(const struct admission *admission, const struct strings *digests)
{
	cJSON *object = kubernetes_object("v1", "ConfigMap", admission->name, SYSTEM_NAMESPACE);
	AUTO(buf) lines = { 0 };

	vec_each (digest, digests)
		buf_printf(&lines, "%s\n", *digest);
	json_add(object, "data",
		 JSON_OBJECT({ "digests", json_string(buf_str(&lines).ptr) },
			     { "note", json_string("A copy. The list that is enforced is in the "
						   "ValidatingAdmissionPolicy of this name.") }));
	return object;
}

cJSON *admission_objects(const struct admission *admission)
{
	AUTO(arena) scratch = { 0 };
	struct strings digests = { 0 };

	vec_each (candidate, &admission->candidates)
		if (!candidate->refusal)
			strings_pushf(&scratch, &digests, "%s",
				      digest_name(&candidate->digest).text);
	return JSON_ARRAY(listing(admission, &digests), policy(admission, &digests),
			  binding(admission));
}
