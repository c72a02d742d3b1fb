import subprocess

from support.command import deciban


def test_bash_completes_commands_and_options(tmp_path):
    script = tmp_path / "deciban.bash"
    script.write_bytes(deciban("completion", "bash").stdout)

    def complete(*words):
        program = f"""source {script}; COMP_WORDS=(deciban {" ".join(words)})
            COMP_CWORD={len(words)}; _shtab_deciban; echo "${{COMPREPLY[@]}}" """
        return subprocess.run(["bash", "-c", program], capture_output=True).stdout.split()

    assert complete("mail", "roll") == [b"rollback"]
    assert complete("mail", "train", "--from") == [b"--from-scratch"]
