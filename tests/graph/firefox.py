"""Debian has no geckodriver, so this passes Selenium's commands to Firefox's Marionette."""
import contextlib
import json
import os
import re
import select
import socket
import subprocess
import tempfile
from pathlib import Path

from selenium import webdriver
from selenium.webdriver.remote.command import Command

from case import DEADLINE

COMMANDS = {
    Command.NEW_SESSION: "NewSession",
    Command.GET: "Navigate",
    Command.FIND_ELEMENT: "FindElement",
    Command.W3C_EXECUTE_SCRIPT: "ExecuteScript",
    Command.W3C_EXECUTE_SCRIPT_ASYNC: "ExecuteAsyncScript",
    Command.W3C_ACTIONS: "PerformActions",
    Command.GET_ELEMENT_VALUE_OF_CSS_PROPERTY: "GetElementCSSValue",
    Command.SCREENSHOT: "TakeScreenshot",
}

# It takes a free port, and stays off the network.
PREFERENCES = {
    "marionette.port": 0,
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    "network.proxy.type": 0,
    "network.trr.mode": 5,
    "dom.ipc.processPrelaunch.enabled": False,
}

TAKE_ERRORS = """
    const errors = Services.console.getMessageArray().filter((message) =>
        message instanceof Ci.nsIScriptError && message.sourceName.startsWith("file:"));
    Services.console.reset();
    return errors.map(String);"""


class Marionette:
    """Each packet is a length, a colon and JSON."""

    def __init__(self, stream):
        self.stream = stream
        self.receive()

    def receive(self):
        length = b""
        while (byte := self.stream.read(1)) != b":":
            assert byte, "Firefox closed the connection"
            length += byte
        return json.loads(self.stream.read(int(length)))

    def call(self, name, **parameters):
        packet = json.dumps([0, 0, name, parameters]).encode()
        self.stream.write(b"%d:%s" % (len(packet), packet))
        self.stream.flush()
        _, _, error, result = self.receive()
        assert not error, error
        return result

    def execute(self, command, parameters):
        if command == Command.GET_LOG:
            self.call("Marionette:SetContext", value="chrome")
            errors = self.call("WebDriver:ExecuteScript", script=TAKE_ERRORS, args=[])
            self.call("Marionette:SetContext", value="content")
            return errors
        return self.call("WebDriver:" + COMMANDS[command], **parameters)


def read_port(output):
    said = b""
    while not (found := re.search(rb"Listening on port (\d+)\n", said)):
        assert select.select([output], [], [], DEADLINE)[0], f"Firefox hangs after {said}"
        piece = os.read(output.fileno(), 4096)
        assert piece, f"Firefox ended with {said}"
        said += piece
    return int(found[1])


@contextlib.contextmanager
def firefox(program, width, height):
    with contextlib.ExitStack() as stack:
        profile = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        Path(profile, "user.js").write_text("".join(
            f'user_pref("{name}", {json.dumps(value)});\n' for name, value in PREFERENCES.items()))
        process = stack.enter_context(subprocess.Popen(
            [program, "--headless", "--no-remote", "--profile", profile, "--marionette",
             "--remote-allow-system-access"],  # for the console
            env=dict(os.environ, HOME=profile), stdout=subprocess.PIPE))
        stack.callback(process.terminate)
        address = "127.0.0.1", read_port(process.stdout)
        connection = stack.enter_context(socket.create_connection(address, DEADLINE))
        marionette = Marionette(stack.enter_context(connection.makefile("rwb")))
        browser = webdriver.Remote(marionette, options=webdriver.FirefoxOptions())
        marionette.call("WebDriver:SetWindowRect", width=width, height=height)
        yield browser
