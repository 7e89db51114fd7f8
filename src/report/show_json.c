// The JSON of `cuwhy show`.
#include "report/annotation.h"
#include "report/json.h"

static json_t *code_json(const AnnotatedLine *line)
{
    json_t *array = json_array();
    EACH (const ListedInstruction, instruction, line->code)
        json_array_append_new(array, json_pack("{sI so}", "offset", (json_int_t)instruction->offset, "text",
                                               json_text(instruction->text)));
    return array;
}

static json_t *line_json(const AnnotatedLine *line, const KernelEntry *entry, bool counts_only)
{
    json_t *object = json_with_place(json_object(), line->place);
    json_object_set_new(object, "function", json_text(line->function ? line->function : entry->mangled_name));
    json_object_set_new(object, "source", json_text(line->source));
    json_object_set_new(object, "count", json_integer(line->code.count));
    if (!counts_only)
        json_object_set_new(object, "code", code_json(line));
    return object;
}

static json_t *annotation_json(const KernelReport *kernel, bool counts_only)
{
    json_t *lines = json_array();
    EACH (const AnnotatedLine, line, kernel->annotation->lines)
        if (line->code.count)
            json_array_append_new(lines, line_json(line, kernel->entry, counts_only));
    return json_pack("{sI sI so}", "registers", (json_int_t)kernel->entry->function->registers, "instructions",
                     (json_int_t)kernel->annotation->instructions, "lines", lines);
}

void show_write_json(Text *out, const Report *report, bool counts_only)
{
    static const Basis basis[] = {{"registers", "read"}, {"instructions", "read"}, {"count", "read"},
                                  {"offset", "read"},    {"line", "read"},         {0}};
    json_t *kernels = json_array();
    EACH (const KernelReport, kernel, report->kernels)
        json_array_append_new(kernels, annotation_json(kernel, counts_only));
    json_write(out, json_report("show", report, kernels, basis));
}
