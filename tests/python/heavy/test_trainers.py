"""What docs/from-dataloader.md says of Accelerate and the Hugging Face Trainer."""

import torch
import transformers


def test_accelerate_resumes_a_loader_and_gathers_every_row_once(run_python, data_path):
    run_python(
        f"""
        import os, accelerate, stoker, torch
        def work(rank):
            os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE="2", LOCAL_WORLD_SIZE="2")
            torch.distributed.init_process_group("gloo", "file://" + os.path.abspath("store"), rank=rank, world_size=2)
            accelerator = accelerate.Accelerator(cpu=True)
            data = stoker.open({str(data_path)!r}).select("label").take(slice(99))
            def make():
                loader = accelerator.prepare(stoker.Loader(data, 10, True, framework="torch", distributed=True))
                accelerator.register_for_checkpointing(loader)
                return loader
            def gathered(batch):
                rows = batch.to(accelerator.device)["label"].tolist()
                return accelerator.gather_for_metrics(rows, use_gather_object=True)

            batches = iter(make())
            seen = gathered(next(batches)) + gathered(next(batches))
            accelerator.save_state("checkpoint")
            accelerator.wait_for_everyone()
            accelerator = accelerate.Accelerator(cpu=True)
            loader = make()
            accelerator.load_state("checkpoint")
            assert sorted(seen + [row for batch in loader for row in gathered(batch)]) == list(range(99))
            torch.distributed.destroy_process_group()
        torch.multiprocessing.start_processes(work, nprocs=2, start_method="fork")
        """,
        env={"GLOO_SOCKET_IFNAME": "lo", "MASTER_ADDR": "127.0.0.1"},
    )


class Recorder(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = torch.nn.Parameter(torch.zeros(1))
        self.steps = []

    def forward(self, labels):
        self.steps.append(labels.tolist())
        return {"loss": self.weight.sum(), "logits": labels}


def test_the_trainer_resumes_on_a_dataset_and_predicts_in_order(data, tmp_path):
    rows = data.select("label")

    def train(checkpoint=None):
        options = transformers.TrainingArguments(
            tmp_path, use_cpu=True, per_device_train_batch_size=10, num_train_epochs=2, save_steps=7, report_to=[]
        )
        trainer = transformers.Trainer(Recorder(), options, train_dataset=rows)
        trainer.train(checkpoint)
        steps = list(trainer.model.steps)
        assert trainer.predict(rows).predictions.tolist() == list(range(100))
        return steps

    unbroken = train()
    assert sorted(row for step in unbroken[:10] for row in step) == list(range(100))
    assert train(str(tmp_path / "checkpoint-7")) == unbroken[7:]
