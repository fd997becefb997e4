// The report as one web page. The page's script builds all of it from the data, and never parses that as markup.
#include <llvm/ADT/StringExtras.h>

#include "driver/report/data.h"
#include "driver/report/report.h"
#include "ir/base/text.h"

namespace tile2cu::report {
namespace {

constexpr const char* kStyle =
#include "embedded/page.css.inc"
    ;
constexpr const char* kScript =
#include "embedded/elements.js.inc"
#include "embedded/layouts.js.inc"
#include "embedded/memory_map.js.inc"
#include "embedded/page.js.inc"
#include "embedded/simulation.js.inc"
#include "embedded/timeline.js.inc"
    ;
constexpr const char* kBody =
#include "embedded/page.html.inc"
    ;

/// Without `<`, nothing in it can end the element that holds it.
std::string inert(const json::Value& data) {
  std::string text;
  for (const char character : cat(data)) text += character == '<' ? "\\u003c" : std::string(1, character);
  return text;
}

/// Each line of code, with the place that the directive before it names.
json::Array generated_lines(llvm::StringRef generated, const std::map<std::string, std::string>& sources) {
  json::Array lines;
  json::Value location = nullptr;
  for (llvm::StringRef line : llvm::split(generated, '\n')) {
    if (!line.consume_front("#line ")) {
      // A pragma stands between a loop and its directive.
      lines.push_back(json::Object{{"text", text_of(line)}, {"location", location}});
      if (!line.starts_with("#pragma")) location = nullptr;
      continue;
    }
    int number = 0;
    line.consumeInteger(10, number);
    const llvm::StringRef next = llvm::StringRef(line.end(), generated.end() - line.end()).drop_front();
    for (const auto& [file, text] : sources) {
      if (line.trim() == in_quotes(file))
        location = json::Object{{"file", text_of(file)}, {"line", number + next.starts_with("#pragma")}};
    }
  }
  return lines;
}

}  // namespace

std::string as_page(json::Object report, llvm::StringRef generated, const std::map<std::string, std::string>& sources) {
  json::Object files;
  for (const auto& [file, text] : sources) files[text_of(file)] = text_of(text);
  report["sources"] = std::move(files);
  report["generated"] = generated_lines(generated, sources);
  return cat("<!DOCTYPE html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n<style>\n", kStyle, "</style>\n", kBody,
             "<script type=\"application/json\" id=\"report\">", inert(std::move(report)), "</script>\n<script>\n",
             kScript, "</script>\n</html>\n");
}

}  // namespace tile2cu::report
