/* Compares the format table with the vk.xml of the Vulkan headers in use, whose path is VULKAN_REGISTRY. */
#include "device/format.h"
#include "support/test.h"

#include <libxml/parser.h>
#include <libxml/xpath.h>
#include <stdio.h>

static xmlDoc *registry;
static xmlXPathContext *xpath_context;

static int open_registry(void **)
{
    registry = xmlReadFile(VULKAN_REGISTRY, nullptr, XML_PARSE_NONET);
    xpath_context = registry ? xmlXPathNewContext(registry) : nullptr;
    return xpath_context ? 0 : -1;
}

static int close_registry(void **)
{
    xmlXPathFreeContext(xpath_context);
    xmlFreeDoc(registry);
    return 0;
}

typedef struct {
    char text[128];
} xpath_string;

/* Returns the string value of `expression` relative to `node`, which is empty if it selects nothing. */
static xpath_string evaluate_string(xmlNode *node, const char *expression)
{
    xmlXPathObject *object = xmlXPathNodeEval(node, BAD_CAST expression, xpath_context);
    assert_non_null(object);
    xmlChar *text = xmlXPathCastToString(object);
    xpath_string result;
    snprintf(result.text, sizeof result.text, "%s", (const char *)text);
    xmlFree(text);
    xmlXPathFreeObject(object);
    return result;
}

/* As evaluate_string, for a number. It is 0 if `expression` selects nothing. */
static uint32_t evaluate_number(xmlNode *node, const char *expression)
{
    return (uint32_t)strtoul(evaluate_string(node, expression).text, nullptr, 10);
}

/* Returns the nodes that `expression` selects, which are at least one. */
static xmlXPathObject *select_nodes(const char *expression)
{
    xmlXPathObject *object = xmlXPathEval(BAD_CAST expression, xpath_context);
    assert_true(object && xmlXPathNodeSetGetLength(object->nodesetval) > 0);
    return object;
}

/* Returns the node in `nodes` whose name attribute is `name`. */
static xmlNode *find_by_name(const xmlXPathObject *nodes, const char *name)
{
    for (int i = 0; i < nodes->nodesetval->nodeNr; i++) {
        xmlNode *node = nodes->nodesetval->nodeTab[i];
        if (xmlStrEqual(xmlHasProp(node, BAD_CAST "name")->children->content, BAD_CAST name))
            return node;
    }
    fail_msg("vk.xml does not define %s", name);
    return nullptr;
}

/* `enumerant` is an <enum> with a value, or with an offset in the range of its extension. */
static VkFormat get_format_value(xmlNode *enumerant)
{
    if (evaluate_number(enumerant, "count(@value)"))
        return (VkFormat)evaluate_number(enumerant, "@value");
    uint32_t extension_number = evaluate_number(enumerant, "@extnumber");
    if (!extension_number)
        extension_number = evaluate_number(enumerant, "ancestor::extension/@number");
    return (VkFormat)(1000000000 + (extension_number - 1) * 1000 + evaluate_number(enumerant, "@offset"));
}

static VkImageAspectFlags get_expected_aspects(xmlNode *format)
{
    uint32_t plane_count = evaluate_number(format, "count(plane)");
    if (plane_count)
        return ((1U << plane_count) - 1) * VK_IMAGE_ASPECT_PLANE_0_BIT;
    VkImageAspectFlags aspects = 0;
    if (evaluate_number(format, "count(component[@name='D'])"))
        aspects |= VK_IMAGE_ASPECT_DEPTH_BIT;
    if (evaluate_number(format, "count(component[@name='S'])"))
        aspects |= VK_IMAGE_ASPECT_STENCIL_BIT;
    return aspects ? aspects : VK_IMAGE_ASPECT_COLOR_BIT;
}

static vkpool_texel_block get_expected_block(const xmlXPathObject *formats, xmlNode *format,
                                             VkImageAspectFlags aspect)
{
    vkpool_texel_block block = {evaluate_number(format, "@blockSize"), {1, 1, 1}, {1, 1, 1}};
    if (aspect == VK_IMAGE_ASPECT_DEPTH_BIT) {
        /* In a buffer, 24 bits of depth take 4 bytes. */
        block.bytes = evaluate_number(format, "component[@name='D']/@bits") == 16 ? 2 : 4;
    } else if (aspect == VK_IMAGE_ASPECT_STENCIL_BIT) {
        block.bytes = evaluate_number(format, "component[@name='S']/@bits") / 8;
    } else if (aspect != VK_IMAGE_ASPECT_COLOR_BIT) {
        xmlNode *plane = xmlFirstElementChild(format);
        while (!xmlStrEqual(plane->name, BAD_CAST "plane") ||
               (uint32_t)VK_IMAGE_ASPECT_PLANE_0_BIT << evaluate_number(plane, "@index") != aspect)
            plane = xmlNextElementSibling(plane);
        block.bytes =
            evaluate_number(find_by_name(formats, evaluate_string(plane, "@compatible").text), "@blockSize");
        block.subsampling.width = evaluate_number(plane, "@widthDivisor");
        block.subsampling.height = evaluate_number(plane, "@heightDivisor");
    } else if (evaluate_number(format, "count(@blockExtent)")) {
        block.texels.width = evaluate_number(format, "@blockExtent");
        block.texels.height = evaluate_number(format, "substring-after(@blockExtent, ',')");
        block.texels.depth =
            evaluate_number(format, "substring-after(substring-after(@blockExtent, ','), ',')");
    }
    return block;
}

static bool matches_registry(const xmlXPathObject *formats, xmlNode *format, VkFormat value)
{
    VkImageAspectFlags aspects = get_expected_aspects(format);
    if (vkpool_get_format_aspects(value) != aspects)
        return false;
    for (; aspects; aspects &= aspects - 1) {
        VkImageAspectFlags aspect = aspects & (0 - aspects);
        vkpool_texel_block expected = get_expected_block(formats, format, aspect);
        vkpool_texel_block actual = vkpool_get_texel_block(value, aspect);
        if (memcmp(&actual, &expected, sizeof actual) != 0)
            return false;
    }
    return true;
}

static void every_format_has_the_aspects_and_texel_blocks_of_the_registry(void **)
{
    xmlXPathObject *formats = select_nodes("/registry/formats/format");
    xmlXPathObject *enumerants = select_nodes(
        "/registry/enums[@name='VkFormat']/enum[@value] | //require/enum[@extends='VkFormat'][@offset]");
    int mismatch_count = 0;
    for (int i = 0; i < formats->nodesetval->nodeNr; i++) {
        xmlNode *format = formats->nodesetval->nodeTab[i];
        xpath_string name = evaluate_string(format, "@name");
        VkFormat value = get_format_value(find_by_name(enumerants, name.text));
        if (!matches_registry(formats, format, value)) {
            print_error("%s (%d) is missing from the table or differs from vk.xml\n", name.text, (int)value);
            mismatch_count++;
        }
    }
    print_message("compared %d formats\n", formats->nodesetval->nodeNr);
    xmlXPathFreeObject(enumerants);
    xmlXPathFreeObject(formats);
    assert_int_equal(mismatch_count, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_format_has_the_aspects_and_texel_blocks_of_the_registry),
    };
    return cmocka_run_group_tests(tests, open_registry, close_registry);
}
