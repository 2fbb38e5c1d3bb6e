// Stores a protobuf message of its own in the dataset DIR, and prints it as read back.

#include <iostream>
#include <string>

#include "stoker/stoker.h"
#include "tests/consumers/own_messages/note.pb.h"

int main(int /*argc*/, char** argv) {
  consumer::Note note;
  note.set_text("a message of my own");
  stoker::Writer writer(argv[1]);
  writer.append({{"note", stoker::Tensor::of_text(note.SerializeAsString(), stoker::DType::bytes)}});
  writer.commit();

  const stoker::TensorMap row = stoker::Dataset::open(argv[1])[0];
  consumer::Note read;
  if (!read.ParseFromString(std::string(row["note"].text()))) return 1;
  std::cout << read.text() << '\n';
}
