// service SECONDS [THREADS]: parses, sorts and indexes text, with the stacks of ordinary C++.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <map>
#include <random>
#include <regex>
#include <sstream>
#include <string>
#include <thread>
#include <unordered_map>
#include <vector>

namespace service {

using Fields = std::map<std::string, std::string>;

[[gnu::noinline]] std::string make_request(std::mt19937 &random) {
    std::ostringstream text;
    for (int field = 0; field < 40; field++)
        text << "key" << random() % 1000 << '=' << static_cast<double>(random()) / 7 << '&';
    return text.str();
}

[[gnu::noinline]] Fields parse(const std::string &request) {
    static const std::regex pair("([a-z0-9]+)=([^&]*)");
    Fields fields;
    for (std::sregex_iterator match(request.begin(), request.end(), pair), end; match != end;
         ++match)
        fields[(*match)[1]] = (*match)[2];
    return fields;
}

template <typename Value> class Index {
  public:
    [[gnu::noinline]] void add(const Fields &fields) {
        for (const auto &field : fields) {
            auto &values = columns[field.first];
            values.push_back(std::stod(field.second));
            if (values.size() > 200) {
                std::sort(values.begin(), values.end());
                values.resize(20);
            }
        }
    }

  private:
    std::unordered_map<std::string, std::vector<Value>> columns;
};

[[gnu::noinline]] void serve(double seconds) {
    std::mt19937 random(std::random_device{}());
    Index<double> index;
    auto end = std::chrono::steady_clock::now() + std::chrono::duration<double>(seconds);
    while (std::chrono::steady_clock::now() < end)
        index.add(parse(make_request(random)));
}

} // namespace service

int main(int argc, char **argv) {
    double seconds = argc > 1 ? std::strtod(argv[1], nullptr) : 1;
    std::vector<std::thread> threads;
    for (long count = argc > 2 ? std::strtol(argv[2], nullptr, 10) : 1; count > 1; count--)
        threads.emplace_back(service::serve, seconds);
    service::serve(seconds);
    for (auto &thread : threads)
        thread.join();
    return 0;
}
