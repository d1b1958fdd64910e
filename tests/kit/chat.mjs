// The chat completions API, which Ollama and other local servers speak. It is never streamed here.

const parts = (content) => (typeof content === 'string' ? [{ type: 'text', text: content }] : (content ?? []))
const text = (message) =>
  parts(message?.content)
    .flatMap((part) => part.text ?? [])
    .join('\n')

export const chat = {
  path: '/v1/chat/completions',

  read(body) {
    const from = (role) => body.messages.filter((message) => message.role === role)
    const images = from('user').flatMap(({ content }) => parts(content).flatMap((part) => part.image_url?.url ?? []))
    return {
      model: body.model,
      system: from('system').map(text).join('\n'),
      prompt: text(from('user')[0]),
      images: images.map((url) => Buffer.from(url.split(',')[1], 'base64')),
      tools: (body.tools ?? []).map((tool) => tool.function.name),
      toolResults: from('tool').map((message) => ({ text: text(message), isError: false })),
    }
  },

  error: (_status, message) => ({ error: { message } }),

  whole({ text, calls, usage, finish }, request, id) {
    const tool_calls = calls.map(({ tool, input }, index) => ({
      id: `call_${id}_${index}`,
      type: 'function',
      function: { name: tool, arguments: JSON.stringify(input) },
    }))
    const message = { role: 'assistant', content: text ?? null, tool_calls }
    return {
      id: `chat_${id}`,
      model: request.model,
      choices: [{ index: 0, message, finish_reason: finish ?? (calls.length ? 'tool_calls' : 'stop') }],
      usage: { prompt_tokens: usage.input, completion_tokens: usage.output },
    }
  },
}
