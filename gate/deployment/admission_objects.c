/* The objects that make an API server enforce a list of digests. The rules are in CEL. */
#include "gate/deployment/admission.h"

#include "runtime/kubernetes/object.h"

#define API_VERSION "admissionregistration.k8s.io/v1"
/* Whoever may edit the list decides what runs, so it lies where tenants have no rights. */
#define SYSTEM_NAMESPACE "kube-system"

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

/* A Pod keeps the images that it has, or a withdrawn one could never shed its finalizers. */
static cJSON *variables(void)
{
	return JSON_ARRAY(
		variable("admitted", json_string("params.data.digests.split('\\n')\n")),
		variable("images", images_of("object", "")),
		variable("earlier", images_of("oldObject", "oldObject == null ? [] :\n")),
		variable("refused",
			 json_string("variables.images.filter(i, !(i in variables.earlier))\n"
				     "  .map(i, i[1])\n"
				     "  .filter(image, "
				     "!(image.matches('^[^@]+@sha256:[0-9a-f]{64}$') &&\n"
				     "    image.split('@')[1] in variables.admitted))\n")));
}

static cJSON *policy(const struct admission *admission)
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
			 { "paramKind", JSON_OBJECT({ "apiVersion", json_string("v1") },
						    { "kind", json_string("ConfigMap") }) },
			 { "matchConstraints", JSON_OBJECT({ "resourceRules", JSON_ARRAY(pods) }) },
			 { "variables", variables() }, { "validations", JSON_ARRAY(validation) }));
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
	cJSON *parameters = JSON_OBJECT({ "name", json_string(admission->name) },
					{ "namespace", json_string(SYSTEM_NAMESPACE) },
					{ "parameterNotFoundAction", json_string("Deny") });
	cJSON *scope =
		JSON_OBJECT({ "namespaceSelector", namespace_selector(&admission->namespaces) });

	json_add(object, "spec",
		 JSON_OBJECT({ "policyName", json_string(admission->name) },
			     { "validationActions", json_strings(&STRINGS("Deny")) },
			     { "paramRef", parameters }, { "matchResources", scope }));
	return object;
}

/* One value holds the whole list, so that no kind of merge can keep a withdrawn digest. */
static cJSON *parameters(const struct admission *admission)
{
	cJSON *object = kubernetes_object("v1", "ConfigMap", admission->name, SYSTEM_NAMESPACE);
	AUTO(buf) digests = { 0 };

	vec_each (candidate, &admission->candidates)
		if (!candidate->refusal)
			buf_printf(&digests, "%s\n", digest_name(&candidate->digest).text);
	json_add(object, "data", JSON_OBJECT({ "digests", json_string(buf_str(&digests).ptr) }));
	return object;
}

/* In this order, a cluster that applies them in turn never sees a binding without its list. */
cJSON *admission_objects(const struct admission *admission)
{
	return JSON_ARRAY(parameters(admission), policy(admission), binding(admission));
}
