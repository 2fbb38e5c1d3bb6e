#include "stoker/loader.h"

#include <atomic>
#include <thread>

#include "lib/tensor/message.h"
#include "python/native/batch.h"
#include "python/native/bindings.h"
#include "python/native/dataset.h"
#include "python/native/loader_options.h"
#include "python/native/python_stage.h"
#include "python/native/turnstile.h"
#include "stoker/profile.h"

namespace stoker::python {
namespace {

// What a loader and its passes share.
struct Shared {
  Turnstile& turnstile() {
    if (running_stage() == framework.get()) {
      fail(ErrorCode::invalid_argument, "a stage cannot use its own loader; see batch.epoch and batch.seeds");
    }
    return guard;
  }

  // A signal handler may do this even while the loop's thread is inside a stage.
  template <typename Work>
  auto read(Work&& work) {
    return (guard.held_here() ? guard : turnstile()).read(work);
  }

  LoaderState state() const { return handing_over ? loader.state_before_last_batch() : loader.state_dict(); }

  Loader loader;
  SharedObject framework;
  Turnstile guard{};
  std::atomic<bool> handing_over{false};  // A batch that the loader has delivered, and the loop has yet to get.
};

// Drops a share in a loader, and first the pass that used it.
void release(std::shared_ptr<Shared> shared, std::optional<Loader::Iterator> iterator = {}) {
  auto end = [shared = std::move(shared), iterator = std::move(iterator)]() mutable {
    constexpr std::chrono::milliseconds kPatience(300);
    if (iterator) {
      const Turnstile::Turn turn(shared->guard, /*quietly=*/true);
      quietly_without_gil([&] { iterator.reset(); }, kPatience);
    }
    quietly_without_gil([&] { shared.reset(); }, kPatience);
  };
  if (!Callback::active()) return end();
  // The garbage collector can run inside a stage or a signal handler, while the loader waits for that to return.
  std::thread([end = std::move(end)]() mutable {
    if (const Callback callback; callback) end();
  }).detach();
}

class Pass {
 public:
  explicit Pass(std::shared_ptr<Shared> shared)
      : shared_(std::move(shared)),
        framework_(nb::cast<Framework&>(nb::handle(shared_->framework.get()))),
        views_(shared_->loader.options().collate == Collate::views),
        iterator_(shared_->turnstile().change([&] { return shared_->loader.begin(); })) {}
  Pass(const Pass&) = delete;
  Pass& operator=(const Pass&) = delete;
  ~Pass() { release(std::move(shared_), std::move(iterator_)); }

  nb::object next() {
    std::optional<LoadedBatch> loaded;
    std::uint64_t number = 0;
    try {
      shared_->turnstile().change([&] {
        if (std::optional<Batch> batch = iterator_.next()) {
          number = ++taken_;
          shared_->handing_over = true;
          loaded.emplace(std::move(*batch), views_);
        }
        if (interrupted()) shared_->loader.stop();  // A later step holds the same exception.
      });
      if (!loaded) throw nb::stop_iteration();
      nb::object batch = framework_.convert(std::move(*loaded));
      if (PyErr_CheckSignals() < 0) throw nb::python_error();  // Any later, Ctrl-C would lose the batch.
      shared_->handing_over = false;
      return batch;
    } catch (...) {
      // The loop never got this batch, so it must not count. Unless another thread has taken the next one.
      if (number != 0) {
        shared_->turnstile().change([&] {
          shared_->handing_over = false;
          if (number == taken_) iterator_.put_back();
        });
      }
      throw;
    }
  }

  void restart_if_unused() {
    shared_->turnstile().change([&] {
      if (taken_ == 0) iterator_ = shared_->loader.begin();
    });
  }

 private:
  std::shared_ptr<Shared> shared_;
  Framework& framework_;
  bool views_;
  Loader::Iterator iterator_;
  std::uint64_t taken_ = 0;
};

class BoundLoader {
 public:
  // Without `weights` there is one source, and no mixture.
  BoundLoader(nb::handle sources, nb::handle weights, nb::handle framework, nb::dict keywords) {
    const std::vector<Dataset> datasets = to_datasets(sources);
    LoaderOptions options = loader_options(Options(std::move(keywords)), framework);
    const bool mixed = !weights.is_none();
    const Mixture mixture{datasets, mixed ? nb::cast<std::vector<double>>(weights) : std::vector<double>()};
    Loader loader = without_gil(
        [&] { return mixed ? Loader(mixture, std::move(options)) : Loader(datasets.at(0), std::move(options)); });
    shared_ = std::make_shared<Shared>(std::move(loader), share(framework));
  }
  BoundLoader(const BoundLoader&) = delete;
  BoundLoader& operator=(const BoundLoader&) = delete;
  ~BoundLoader() { release(std::move(shared_)); }

  const std::shared_ptr<Shared>& shared() const { return shared_; }
  const LoaderOptions& options() const { return shared_->loader.options(); }

  template <typename Result>
  Result read(Result (Loader::*getter)() const) const {
    return shared_->read([&] { return (shared_->loader.*getter)(); });
  }
  template <typename Work>
  void change(Work&& work) const {
    shared_->turnstile().change([&] { work(shared_->loader); });
  }

 private:
  std::shared_ptr<Shared> shared_;
};

}  // namespace

void bind_loader(nb::module_& module) {
  using Self = const BoundLoader&;
  nb::class_<Pass>(module, "Pass")
      .def("__init__", [](Pass* pass, Self loader) { new (pass) Pass(loader.shared()); })
      .def("__next__", &Pass::next)
      .def("restart_if_unused", &Pass::restart_if_unused);

  nb::class_<BoundLoader> type(module, "Loader");
  type.def(nb::init<nb::handle, nb::handle, nb::handle, nb::dict>(), nb::arg("sources"), nb::arg("weights").none(),
           nb::arg("framework"), nb::arg("options"));
  type.def("steps", [](Self self) { return self.read(&Loader::steps); });
  type.def("epoch_steps", [](Self self) { return self.read(&Loader::epoch_steps); });
  type.def("epoch", [](Self self) { return self.read(&Loader::epoch); });
  type.def("profile", [](Self self) { return Profile(self.read(&Loader::costs)); });
  type.def("state_dict",
           [](Self self) { return from_state(self.shared()->read([&] { return self.shared()->state(); })); });
  type.def("load_state_dict", [](Self self, const nb::dict& given) {
    self.change([state = to_state(given)](Loader& loader) { loader.load_state_dict(state); });
  });
  type.def("set_epoch",
           [](Self self, std::int64_t epoch) { self.change([&](Loader& loader) { loader.set_epoch(epoch); }); });
  type.def("stop", [](Self self) {
    self.change([](Loader& loader) { loader.stop(); });
    wait_for_stages(self.shared()->framework.get());
  });
  type.def("rank", [](Self self) { return self.options().rank; });
  type.def("world_size", [](Self self) { return self.options().world_size; });
  type.def("threads", [](Self self) { return self.options().threads; });
}

}  // namespace stoker::python
